#!/usr/bin/env bash
# Runs each fuzz target on its corpus and a seeded few inputs more. Usage: ci/fuzz.sh [INPUTS]
source "$(dirname "$0")/common.sh"

# Optimizing the conformance crate, or a sanitizer, would take longer than the whole run.
CARGO_PROFILE_RELEASE_OPT_LEVEL=0 cargo xtask fuzz --no-sanitizer --seed 1 --runs "${1:-200}"
