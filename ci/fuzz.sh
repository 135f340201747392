#!/usr/bin/env bash
# Runs each fuzz target briefly. Usage: ci/fuzz.sh [SECONDS_PER_TARGET]
source "$(dirname "$0")/common.sh"

# Optimizing the conformance crate would take longer than the whole run.
CARGO_PROFILE_RELEASE_OPT_LEVEL=0 cargo xtask fuzz --seconds "${1:-8}"
