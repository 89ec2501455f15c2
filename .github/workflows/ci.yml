name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - name: Test on Linux, the sandbox included
        if: runner.os == 'Linux'
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          cargo test --locked
          cargo test --locked --test portable -- --ignored
          cargo test --locked --test it -- --ignored sandbox:: a_full_ --skip everyday_work
      - name: Test what holds on every system, and this system's own code
        if: runner.os != 'Linux'
        run: |
          cargo test --locked --test portable
          cargo test --locked --bin elpis -- sys::

  package:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install 1.95 && rustup default 1.95
      - run: python packaging/build
      - name: Install the wheel, and run it
        run: |
          python -m pip install dist/*.whl
          elpis --version
      - uses: actions/upload-artifact@v4
        with:
          name: elpis-${{ runner.os }}-${{ runner.arch }}
          path: dist
