#!/usr/bin/env bash
# Tests the Python adapters, the protocol's schema and the exported cases against real ADIOS2.
source "$(dirname "$0")/common.sh"

need_python adapters 'adios2==2.12.1.1001' jsonschema mypy pytest
mypy --strict --ignore-missing-imports --cache-dir "$target/mypy" conformance/adapters/python
mypy --strict --ignore-missing-imports --cache-dir "$target/mypy" conformance/adapters/example.py
cargo build --locked --quiet --package bp5-conformance
BP5_CONFORMANCE=$target/debug/bp5-conformance \
    pytest --quiet -p no:cacheprovider conformance/tests/adapters "$@"
