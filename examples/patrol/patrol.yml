# Copy to .github/workflows/ of a project that has ambit-guard among its dependencies.
name: Patrol

on:
  push:
  schedule:
    - cron: "17 5 * * *" # hooks, servers and clients change without a push

permissions:
  contents: read
  security-events: write

jobs:
  verify:
    runs-on: ubuntu-latest
    container:
      # The sandbox needs namespaces, which a plain container refuses.
      image: node:22-bookworm
      options: --privileged --init --volume /tmp
    steps:
      - uses: actions/checkout@v4
      - run: npm ci
      - uses: ./node_modules/ambit-guard
        with:
          policy: ambit.yaml
          seed: ${{ github.run_number }}
      - if: always()
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: ambit-verify/report.sarif
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: ambit-verify
          path: ambit-verify
