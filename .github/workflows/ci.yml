# dlashim's own checks. This has passed actionlint, but has not been run on GitHub.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    # The scripts are written for Debian 12, and install what they need.
    container: debian:12
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        script:
          - test
          - demo
          - lint
          - test-sanitizers
          - test-packages
          - test-wheel
          - check-abi
          - api-reference
          - fuzz
          - test-arm
          - test-windows
          - test-vendor
    env:
      MESON_OPTIONS: -Dwerror=true
    steps:
      - name: Install Git, so that the checkout is a repository
        run: apt-get update -qq && apt-get install -qq -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      - name: Run scripts/${{ matrix.script }}
        run: |
          git config --global --add safe.directory "$PWD"
          scripts/${{ matrix.script }}
