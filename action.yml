name: redfirst check
description: Prove that a pull request's tests were red before they were green, and that it keeps the base's contracts.
branding: {icon: check-circle, color: red}

inputs:
  base:
    description: The commit that the change is meant for.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  head:
    description: The change.
    default: ${{ github.event.pull_request.head.sha || github.sha }}
  skill:
    description: A skill to hold the change to, such as `refactor`.
    default: ""
  allow:
    description: Ids of findings to waive, separated by spaces or commas. Never take them from the pull request.
    default: ""
  reason:
    description: Why those findings are waived, for the audit log.
    default: ""
  python:
    description: The Python version to test the project on.
    default: ""

outputs:
  verdict:
    description: pass, fail or error.
    value: ${{ steps.check.outputs.verdict }}
  sarif:
    description: The path of the findings as SARIF.
    value: ${{ steps.check.outputs.sarif }}
  markdown:
    description: The path of the findings as a pull request comment.
    value: ${{ steps.check.outputs.markdown }}
  audit:
    description: The folder that holds the audit log.
    value: ${{ steps.check.outputs.audit }}

runs:
  using: composite
  steps:
    - name: Install redfirst and its sandbox
      shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -y -qq bubblewrap python3-venv
        # Ubuntu 24.04 and later keep user namespaces from unprivileged programs.
        if [ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ]; then
          sudo sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0
        fi
        # -I: the change on trial is the current folder, and must not be importable outside the sandbox.
        python3 -I -m venv "$RUNNER_TEMP/redfirst-env"
        "$RUNNER_TEMP/redfirst-env/bin/pip" install --quiet -c "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - name: Check the change
      id: check
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        HEAD: ${{ inputs.head }}
        SKILL: ${{ inputs.skill }}
        ALLOW: ${{ inputs.allow }}
        REASON: ${{ inputs.reason }}
        REDFIRST_PYTHON: ${{ inputs.python }}
      run: |
        out=$(mktemp -d "$RUNNER_TEMP/redfirst.XXXXXX")
        words=("--base=$BASE" "--head=$HEAD" "--by=$GITHUB_TRIGGERING_ACTOR" "--reason=$REASON")
        if [ -n "$SKILL" ]; then words+=("--skill=$SKILL"); fi
        set -f
        for id in ${ALLOW//,/ }; do words+=("--allow=$id"); done
        # Test output is printed, and must not be taken for workflow commands.
        pause=$(od -An -N16 -tx8 /dev/urandom | tr -d ' ')
        echo "::stop-commands::$pause"
        code=0
        REDFIRST_HOME="$out" "$RUNNER_TEMP/redfirst-env/bin/redfirst" check . "${words[@]}" \
          --markdown "$out/check.md" --sarif "$out/check.sarif" || code=$?
        echo "::$pause::"
        case $code in 0) verdict=pass ;; 1) verdict=fail ;; *) verdict=error ;; esac
        printf '%s\n' "verdict=$verdict" "sarif=$out/check.sarif" "markdown=$out/check.md" "audit=$out/runs" >> "$GITHUB_OUTPUT"
        if [ -f "$out/check.md" ]; then cat "$out/check.md" >> "$GITHUB_STEP_SUMMARY"; fi
        exit $code
