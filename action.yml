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
    description: Ids of a review or of findings to allow, separated by spaces or commas. Never take them from the pull request.
    default: ""
  reason:
    description: Why those findings are waived, for the audit log.
    default: ""
  advisory:
    description: Rules that are reported but block nothing, separated by spaces or commas. Or `review`, or `all`.
    default: ""
  pull-request:
    description: The pull request in which a maintainer's approval of the head allows a review. Empty turns that off.
    default: ${{ github.event.pull_request.html_url }}
  token:
    description: A token that can read the pull request's reviews.
    default: ${{ github.token }}
  python:
    description: The Python version to test the project on.
    default: ""

outputs:
  verdict:
    description: pass, review, fail or error.
    value: ${{ steps.check.outputs.verdict }}
  review-id:
    description: The id that allows all that needs review; empty if nothing does.
    value: ${{ steps.check.outputs.review-id }}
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
        PULL_REQUEST: ${{ inputs.pull-request }}
        GITHUB_TOKEN: ${{ inputs.token }}
        REDFIRST_ADVISORY: ${{ inputs.advisory }}
        REDFIRST_PYTHON: ${{ inputs.python }}
      run: |
        out=$(mktemp -d "$RUNNER_TEMP/redfirst.XXXXXX")
        words=("--base=$BASE" "--head=$HEAD" "--by=$GITHUB_TRIGGERING_ACTOR" "--reason=$REASON")
        if [ -n "$SKILL" ]; then words+=("--skill=$SKILL"); fi
        if [ -n "$PULL_REQUEST" ]; then words+=("--pull-request=$PULL_REQUEST"); fi
        set -f
        for id in ${ALLOW//,/ }; do words+=("--allow=$id"); done
        # Test output is printed, and must not be taken for workflow commands.
        pause=$(od -An -N16 -tx8 /dev/urandom | tr -d ' ')
        echo "::stop-commands::$pause"
        code=0
        REDFIRST_HOME="$out" "$RUNNER_TEMP/redfirst-env/bin/redfirst" check . "${words[@]}" \
          --markdown "$out/check.md" --sarif "$out/check.sarif" || code=$?
        echo "::$pause::"
        # With advisory rules, the exit code does not tell the verdict. A check that could not begin saves no result.
        "$RUNNER_TEMP/redfirst-env/bin/python" -I - "$out" >> "$GITHUB_OUTPUT" <<'PYTHON'
        import json, pathlib, sys
        saved = list(pathlib.Path(sys.argv[1]).glob("runs/*/result.json"))
        result = json.loads(saved[0].read_bytes()) if saved else {}
        print(f"verdict={result.get('verdict', 'error')}")
        print(f"review-id={result.get('review_id') or ''}")
        PYTHON
        printf '%s\n' "sarif=$out/check.sarif" "markdown=$out/check.md" "audit=$out/runs" >> "$GITHUB_OUTPUT"
        if [ -f "$out/check.md" ]; then cat "$out/check.md" >> "$GITHUB_STEP_SUMMARY"; fi
        exit $code
