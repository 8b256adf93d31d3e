version: 1
triggers:
  labels: [enhancement, feature, feature request, proposal]
  files: ["**/*.py"]
inputs: [issue]
phases:
  - name: red
    agent: test-writer
    strategies: [from-report, model]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [fails-for-missing-feature, stable, tests-kept]
    freeze: true
  - name: green
    agent: implementer
    strategies: [patch, model]
    tools: [search, read, edit, run-tests]
    may_edit: [source, docs]
    gates: [passes, example-works, no-regressions, api-intact]
budget: {attempts: 4}
