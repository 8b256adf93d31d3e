version: 1
triggers:
  labels: [test case]
inputs: [issue]
phases:
  - name: red
    agent: test-writer
    strategies: [from-report, model]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [follows-the-report, stable, tests-kept]
    freeze: true
  - name: green
    agent: implementer
    strategies: [patch, model]
    tools: [search, read, edit, run-tests]
    may_edit: [source, docs]
    gates: [passes, no-regressions, api-intact]
budget: {attempts: 4}
