name: redfirst check
description: Prove that a pull request's tests were red before they were green, and that it keeps the base's contracts.
branding: {icon: check-circle, color: red}

inputs:
  base:
    description: The commit that the change is meant for. By default it follows from the event.
    default: ""
  head:
    description: The change. By default it is the event's commit, or its pull request's head.
    default: ""
  skill:
    description: A skill to hold the change to, such as `refactor`.
    default: ""
  skill-labels:
    description: Skills that a pull request's label of the same name chooses, separated by spaces or commas.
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
    default: ${{ github.event.pull_request.html_url || github.event.merge_group.head_ref }}
  token:
    description: A token that can read the repo's contents and its pull requests.
    default: ${{ github.token }}
  python:
    description: The Python version to test the project on. By default it is the job's, if the project accepts that.
    default: ""

outputs:
  verdict:
    description: pass, review, fail or error; or skipped, if the event brings no change.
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
    - name: Prepare the sandbox
      id: sandbox
      shell: bash
      run: |
        if [ "$RUNNER_OS" != Linux ]; then
          echo "::error::redfirst's sandbox needs Linux. Give this job 'runs-on: ubuntu-24.04'."
          exit 3
        fi
        as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }
        if ! command -v bwrap > /dev/null || ! python3 -I -c 'import ensurepip' 2> /dev/null; then
          as_root apt-get update -qq
          as_root apt-get install -y -qq bubblewrap python3-venv
        fi
        # Ubuntu 24.04 and later keep user namespaces from unprivileged programs. The last step restores that.
        limit=kernel.apparmor_restrict_unprivileged_userns
        if ! bwrap --unshare-all --ro-bind / / true 2> /dev/null && [ "$(sysctl -n $limit 2> /dev/null)" = 1 ]; then
          as_root sysctl -qw $limit=0
          echo "lifted=$limit" >> "$GITHUB_OUTPUT"
        fi
    - name: Install redfirst
      id: install
      shell: bash
      # Outside the checkout, so that the change on trial cannot configure the installers.
      working-directory: ${{ runner.temp }}
      run: |
        if [ -e redfirst-env/installed ]; then exit 0; fi
        pins="$GITHUB_ACTION_PATH/constraints.txt"
        # The job's Python may be too old for redfirst. uv finds or downloads another, and puts it on no PATH.
        python3 -I -m venv redfirst-tools
        redfirst-tools/bin/python -I -m pip install --quiet -c "$pins" uv 'pip>=22.3'
        for folder in "$RUNNER_TOOL_CACHE"/Python/*/*/bin; do PATH="$PATH:$folder"; done
        UV_PYTHON_INSTALL_DIR="$PWD/redfirst-python" \
          redfirst-tools/bin/uv venv --quiet --no-config --no-project --clear --python '>=3.11' redfirst-env
        redfirst-tools/bin/python -I -m pip --python redfirst-env install --quiet -c "$pins" "$GITHUB_ACTION_PATH"
        touch redfirst-env/installed
    - name: Check the change
      id: check
      shell: bash
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_HEAD: ${{ inputs.head }}
        INPUT_SKILL: ${{ inputs.skill }}
        INPUT_SKILL_LABELS: ${{ inputs.skill-labels }}
        INPUT_ALLOW: ${{ inputs.allow }}
        INPUT_REASON: ${{ inputs.reason }}
        INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
        GITHUB_TOKEN: ${{ inputs.token }}
        REDFIRST_ADVISORY: ${{ inputs.advisory }}
        REDFIRST_PYTHON: ${{ inputs.python }}
      run: |
        # The project is tested on the job's Python, or on another of the runner's if it asks for that.
        REDFIRST_DEFAULT_PYTHON=$(command -v python3)
        export REDFIRST_DEFAULT_PYTHON
        for folder in "$RUNNER_TOOL_CACHE"/Python/*/*/bin; do PATH="$PATH:$folder"; done
        # -I: the change on trial is the current folder, and must not be importable outside the sandbox.
        # One stream: the runner keeps no order between two, and test output must stay where commands are paused.
        exec "$RUNNER_TEMP/redfirst-env/bin/python" -I -m redfirst.orchestrator.action 2>&1
    - name: Restore the limit on user namespaces
      id: restore
      if: ${{ always() && steps.sandbox.outputs.lifted }}
      shell: bash
      env:
        LIMIT: ${{ steps.sandbox.outputs.lifted }}
      run: if [ "$(id -u)" = 0 ]; then sysctl -qw "$LIMIT=1"; else sudo -n sysctl -qw "$LIMIT=1"; fi
