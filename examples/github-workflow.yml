# Save as .github/workflows/redfirst.yml, and name your copy of redfirst's repo under `uses`.
name: redfirst
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  # A maintainer's approval allows what needs review, so the change is checked again.
  pull_request_review:
    types: [submitted, dismissed]
  merge_group:
  # Leave this out if every change comes through a pull request.
  push:
    branches-ignore: ["gh-readonly-queue/**"]
    tags: ["**"]
  workflow_dispatch:
    inputs:
      base:
        description: The commit or branch to compare with
        required: false

permissions:
  contents: read
  pull-requests: read
  # These two are only for the upload to code scanning.
  actions: read
  security-events: write

jobs:
  check:
    # Require `check` in your ruleset. Other runs have another name, so that they cannot stand in for it.
    name: ${{ (github.event.pull_request || github.event.merge_group) && 'check' || 'check commits' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - id: redfirst
        uses: OWNER/redfirst@main
        with:
          base: ${{ inputs.base }}
          # Only people with triage rights can set a label.
          skill-labels: refactor
          # Nobody can approve a push, so what needs review is shown there, and does not fail the job.
          advisory: ${{ github.event_name == 'push' && 'review' || '' }}
      # Code scanning is paid for in a private repo. If you have it, set the variable REDFIRST_CODE_SCANNING to true.
      # The token of a run for a fork, or for Dependabot, may upload only on the event `pull_request`.
      - if: >-
          ${{ !cancelled() && github.event.pull_request
          && steps.redfirst.outputs.sarif && steps.redfirst.outputs.verdict != 'error'
          && (!github.event.repository.private || vars.REDFIRST_CODE_SCANNING == 'true')
          && (github.event_name == 'pull_request' || (github.event.pull_request.head.repo.id == github.event.repository.id
          && github.event.pull_request.user.login != 'dependabot[bot]')) }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.redfirst.outputs.sarif }}
      - if: ${{ !cancelled() && steps.redfirst.outputs.audit }}
        uses: actions/upload-artifact@v6
        with:
          name: redfirst-audit-${{ github.run_attempt }}
          path: ${{ steps.redfirst.outputs.audit }}
