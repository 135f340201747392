#!/usr/bin/env bash
# Builds the fuzzers as ClusterFuzzLite and OSS-Fuzz want them, each with its corpus and dictionary.
set -euo pipefail
cd "$SRC/bp5/fuzz"

cargo fuzz build --release --debug-assertions --features libfuzzer
for target in $(cargo fuzz list); do
    cp "../target/x86_64-unknown-linux-gnu/release/$target" "$OUT/"
    words=dictionaries/$target.dict
    [[ -f $words ]] || words=dictionaries/format.dict
    cp "$words" "$OUT/$target.dict"
    printf '[libfuzzer]\nmax_len = 32768\n' >"$OUT/$target.options"
    mkdir -p "corpus/$target"
    tar -xf "corpus/$target.tar.xz" -C "corpus/$target"
    zip -qjr "$OUT/${target}_seed_corpus.zip" "corpus/$target"
done
