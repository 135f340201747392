#!/usr/bin/env bash
# Tests report.html in a real browser: Chromium, on PATH or named by $CHROMIUM.
source "$(dirname "$0")/common.sh"

[[ -n ${CHROMIUM:-} ]] || command -v chromium google-chrome >/dev/null || need_debian chromium
need_python browser 'playwright>=1.49,<2' pytest
cargo build --locked --quiet --package bp5-conformance
BP5_CONFORMANCE=$target/debug/bp5-conformance \
    pytest --quiet -p no:cacheprovider conformance/tests/browser "$@"
