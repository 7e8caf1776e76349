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
    timeout-minutes: 20
    strategy:
      matrix:
        node: [20, 24]
    container:
      # Debian has a bubblewrap with overlays. The sandbox needs namespaces, which a plain container refuses,
      # and a temp folder that is not itself on an overlay.
      image: node:${{ matrix.node }}-bookworm
      options: --privileged --init --volume /tmp
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run
