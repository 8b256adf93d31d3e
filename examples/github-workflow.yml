# Save as .github/workflows/redfirst.yml, and name your copy of redfirst's repo under `uses`.
name: redfirst
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  # A maintainer's approval allows what needs review, so the change is checked again.
  pull_request_review:
    types: [submitted, dismissed]

permissions:
  contents: read
  pull-requests: read
  security-events: write

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - id: redfirst
        uses: OWNER/redfirst@main
        with:
          # Only people with triage rights can set a label.
          skill: ${{ contains(github.event.pull_request.labels.*.name, 'refactor') && 'refactor' || '' }}
      - if: ${{ !cancelled() && steps.redfirst.outputs.sarif }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.redfirst.outputs.sarif }}
      - if: ${{ !cancelled() && steps.redfirst.outputs.audit }}
        uses: actions/upload-artifact@v4
        with:
          name: redfirst-audit
          path: ${{ steps.redfirst.outputs.audit }}
