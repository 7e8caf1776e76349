# Copy to .github/workflows/, and put the repository that you take Ambit from in place of OWNER/ambit.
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
      # Debian has a bubblewrap with overlays, without which a script's delete can be undone but not prevented.
      image: node:22-bookworm
      options: --privileged --init --volume /tmp
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/ambit@main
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
