#!/usr/bin/env bash
# Runs each fuzz target briefly. Usage: ci/fuzz.sh [SECONDS_PER_TARGET]
source "$(dirname "$0")/common.sh"

cargo xtask fuzz --seconds "${1:-8}"
