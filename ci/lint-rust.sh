#!/usr/bin/env bash
# rustfmt, clippy and rustdoc on all the Rust code, with warnings denied.
source "$(dirname "$0")/common.sh"

cargo fmt --all --check
# Nothing is linked, so libFuzzer need not be compiled.
CUSTOM_LIBFUZZER_PATH=/dev/null \
    cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
cargo clippy --locked --package bp5 --no-default-features -- -D warnings
RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps --all-features --lib \
    --package bp5-format --package bp5-plain --package bp5 --package bp5-golden --package bp5-model --package bp5-conformance

# The model's answers must owe nothing to an implementation.
if cargo tree --locked --package bp5-model --all-features --prefix none | grep -F "$PWD/reference"; then
    echo "bp5-model must not depend on a crate of reference/" >&2
    exit 1
fi
