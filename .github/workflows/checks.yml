name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # The evaluation data is not in the repository. Its tests would fail, so they are left out, and pytest counts them.
  PYTEST_ADDOPTS: -m "not evaluation_data"

jobs:
  checks:
    name: lint and tests, except those on the evaluation data
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - uses: actions/setup-java@v4
        with: {distribution: temurin, java-version: "17"}
      - uses: mamba-org/setup-micromamba@v2
      - name: Make room for torch, which the tests install twice
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: sudo apt-get update -q
      - run: .ci/run

  docker:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        command: [make test-docker, make image-test, deploy/test-compose smoke]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - uses: actions/setup-java@v4
        with: {distribution: temurin, java-version: "17"}
      - run: ${{ matrix.command }}
