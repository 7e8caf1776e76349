name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 25
    strategy:
      matrix:
        node: [20, 24]
    container:
      # Debian 12 offers both a new and an old bubblewrap. The sandbox needs namespaces, which a plain container
      # refuses, and a temp folder that is not on the container's overlay.
      image: node:${{ matrix.node }}-bookworm
      options: --privileged --init --volume /tmp
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run
