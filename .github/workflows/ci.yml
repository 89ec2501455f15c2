name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-22.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked
      - name: Test what needs Landlock and user namespaces
        run: |
          cargo test --locked --test it -- --ignored sandbox:: a_full_ --skip everyday_work
      - name: Install from the package, and pack the binary
        run: |
          cargo package --locked --no-verify
          tar -xf target/package/elpis-*.crate -C "$RUNNER_TEMP"
          cargo install --locked --path "$RUNNER_TEMP"/elpis-*/ --root dist
          dist/bin/elpis --version
          tar -czf "elpis-linux-$(uname -m).tar.gz" LICENSE README.md -C dist/bin elpis
      - uses: actions/upload-artifact@v4
        with:
          name: elpis
          path: |
            elpis-linux-*.tar.gz
            target/package/*.crate
