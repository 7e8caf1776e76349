name: Ambit verify
description: Probes a guard with the bounds that your policy states, and fails if one does not hold.
branding: { icon: shield, color: green }

inputs:
  policy:
    description: The policy file. Naming it trusts it, so a failure fires its alerts.
    default: ambit.yaml
  target:
    description: What to probe in place of Ambit itself. One of module, hook, wrap, mcp or agent.
    default: ""
  value:
    description: The target's file, command line or name.
    default: ""
  baseline:
    description: An earlier JSON report. With one, only what got worse fails.
    default: ""
  strict:
    description: If true, warnings and untested tools fail too.
    default: "false"
  allow-stricter:
    description: If true, the target may refuse some of what the policy allows.
    default: "false"
  seed:
    description: Varies the decoys' names and the combinations.
    default: "1"
  reports:
    description: The folder for report.html, report.xml (JUnit) and report.sarif.
    default: ambit-verify

runs:
  using: composite
  steps:
    - name: Build Ambit
      shell: bash
      working-directory: ${{ github.action_path }}
      # An installed package is built already.
      run: test -d dist || npm ci --no-audit --no-fund

    - name: Set up the sandbox
      if: runner.os == 'Linux'
      shell: bash
      run: |
        as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
        command -v bwrap > /dev/null || { as_root apt-get update -q && as_root apt-get install -qy bubblewrap; }
        # Ubuntu keeps user namespaces from ordinary users. Only a throwaway runner is changed.
        if [ "$RUNNER_ENVIRONMENT" = github-hosted ]; then
          as_root sysctl -w kernel.apparmor_restrict_unprivileged_userns=0 || true
        fi

    - name: Verify
      shell: bash
      env:
        POLICY: ${{ inputs.policy }}
        TARGET: ${{ inputs.target }}
        VALUE: ${{ inputs.value }}
        BASELINE: ${{ inputs.baseline }}
        STRICT: ${{ inputs.strict }}
        ALLOW_STRICTER: ${{ inputs.allow-stricter }}
        SEED: ${{ inputs.seed }}
        REPORTS: ${{ inputs.reports }}
      run: |
        ambit() { node "$GITHUB_ACTION_PATH/bin/ambit.cjs" "$@"; }
        switches=()
        [ "$STRICT" != true ] || switches+=(--strict)
        [ "$ALLOW_STRICTER" != true ] || switches+=(--allow-stricter)
        status=0
        ambit verify --policy "$POLICY" --seed "$SEED" ${TARGET:+"--$TARGET" "$VALUE"} ${BASELINE:+--baseline "$BASELINE"} \
          "${switches[@]}" --html "$REPORTS/report.html" --junit "$REPORTS/report.xml" --sarif "$REPORTS/report.sarif" \
          > "$RUNNER_TEMP/ambit-verify.txt" || status=$?
        cat "$RUNNER_TEMP/ambit-verify.txt"
        sed 's/^/    /' "$RUNNER_TEMP/ambit-verify.txt" >> "$GITHUB_STEP_SUMMARY"
        exit "$status"
