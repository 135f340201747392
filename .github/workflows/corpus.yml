name: Corpus

on:
  push:
    branches: [main]
  release:
    types: [published]

permissions:
  contents: read

jobs:
  # Every dataset with its answers, for readers that have neither an adapter nor Rust.
  archive:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: ci/corpus.sh bp5-corpus.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: bp5-corpus
          path: bp5-corpus.tar.gz
      - run: gh release upload "$GITHUB_REF_NAME" bp5-corpus.tar.gz --clobber
        if: github.event_name == 'release'
        env:
          GH_TOKEN: ${{ github.token }}
