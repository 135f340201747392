#!/usr/bin/env bash
# Compiles everything with the oldest Rust that Cargo.toml promises.
source "$(dirname "$0")/common.sh"

version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
need_conda minimum-rust "rust=$version"

rustc --version | grep -F "rustc $version."
CARGO_TARGET_DIR=$target/minimum-rust CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc \
    cargo check --locked --workspace --all-targets
