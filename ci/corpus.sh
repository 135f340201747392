#!/usr/bin/env bash
# Packs every dataset with its answers into an archive that needs no Rust.
# Usage: ci/corpus.sh [ARCHIVE]
archive=${1:+$(realpath "$1")}
source "$(dirname "$0")/common.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
archive=${archive:-$work/bp5-corpus.tar.gz}
corpus=$work/bp5-corpus

cargo run --locked --quiet --package bp5-conformance -- export "$corpus/cases"
cp -r LICENSE docs/export.md docs/corpus.md docs/spec "$corpus"
cp conformance/adapters/protocol.schema.json golden/datasets/provenance.toml "$corpus"
# Two data files are holes of 4 GiB.
tar --create --gzip --sparse --sort=name --owner=0 --group=0 --file "$archive" -C "$work" bp5-corpus
du -h "$archive"
