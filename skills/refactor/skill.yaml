version: 1
# No triggers: this skill asks for no red test, so only a person may choose it.
inputs: []
phases:
  - name: refactor
    agent: implementer
    strategies: [patch, model]
    tools: [search, read, edit, run-tests]
    may_edit: [source, docs, tests]
    gates: [tests-kept, api-intact, no-regressions, edits-accounted]
budget: {attempts: 4}
