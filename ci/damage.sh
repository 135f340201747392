#!/usr/bin/env bash
# A sample of the campaign of accidents, and openPMD-api on what salvage and repair leave.
source "$(dirname "$0")/common.sh"

cargo xtask damage --quick

need_python openpmd 'openpmd-api==0.17.1' pytest
cargo build --locked --quiet --bin bp5
PYTHONDONTWRITEBYTECODE=1 BP5=$target/debug/bp5 \
    pytest --quiet -p no:cacheprovider reference/cli/tests/test_openpmd.py
