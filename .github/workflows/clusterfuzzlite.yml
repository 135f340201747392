name: ClusterFuzzLite

on:
  pull_request:
    paths: ["reference/**", "fuzz/**"]

permissions:
  contents: read

jobs:
  changed-code:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: rust
          github-token: ${{ secrets.GITHUB_TOKEN }}
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          github-token: ${{ secrets.GITHUB_TOKEN }}
          fuzz-seconds: 900
          mode: code-change
