name: Nightly

on:
  schedule:
    - cron: "43 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # Each release through C++ on real ranks, and the latest with the long sweeps and the large blocks
  # too. Then a program for each erratum of the release.
  release:
    strategy:
      fail-fast: false
      matrix:
        release: [2.9.1, 2.9.2, 2.10.0, 2.10.1, 2.10.2, 2.11.0, 2.12.1]
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: cargo xtask conformance --impl adios2-${{ matrix.release }} ${{ matrix.release == '2.12.1' && '--long' || '' }} --out report
      - run: cargo xtask conformance repro --errata --impl adios2-${{ matrix.release }} --out report/errata
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: adios2-${{ matrix.release }}
          path: report

  python:
    strategy:
      fail-fast: false
      matrix:
        release: [2.10.2, 2.11.0, 2.12.1]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: cargo xtask conformance --impl adios2-${{ matrix.release }}-python --out report
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: adios2-${{ matrix.release }}-python
          path: report

  # Other scenarios each night. A failure is shrunk, and saved with the report.
  generated:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: cargo xtask conformance --impl adios2-2.12.1 --random 5000 --seed ${{ github.run_number }} --out report
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: generated
          path: report

  # Only an optimized build tries every byte of a dataset.
  sweeps:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: cargo test --locked --release --package bp5 --test damage

  campaign:
    strategy:
      fail-fast: false
      matrix:
        task: [history, damage]
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: cargo xtask ${{ matrix.task }}
