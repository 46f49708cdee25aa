name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        tests: [not heavy, heavy(stack="rig")]
    env:
      PYTEST_ADDOPTS: -m '${{ matrix.tests }}'
    # The rig starts an engine of its own, from Debian's packages.
    container:
      image: python:3.11-bookworm
      options: --privileged
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none}
      - run: |
          git config --global --add safe.directory "$PWD"
          .ci/run
