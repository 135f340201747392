#!/usr/bin/env bash
# rustfmt, clippy and rustdoc on all the Rust code, with warnings denied.
source "$(dirname "$0")/common.sh"

cargo fmt --all --check
cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
cargo clippy --locked --package bp5 --no-default-features -- -D warnings
RUSTDOCFLAGS='-D warnings' cargo doc --locked --no-deps --all-features --lib \
    --package bp5-format --package bp5 --package bp5-golden --package bp5-conformance
