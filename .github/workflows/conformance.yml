name: Conformance

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Every writer against every reader, in parts.
  shard:
    strategy:
      fail-fast: false
      matrix:
        part: [1, 2, 3, 4]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # Naming them makes one that cannot be installed an error.
      - run: >-
          cargo xtask conformance --all --shard ${{ matrix.part }}/4 --out report
          --impl=adios2-2.{9,10,11,12,12-python,12-mpi} --impl=reference-python
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.part }}
          path: report/report.json

  matrix:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
      - run: cargo xtask conformance merge shard-* --out report
      - run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report
