version: 1
triggers:
  labels: [bug, defect, regression, crash]
  files: ["**/*.py"]
  fallback: true
inputs: [issue]
phases:
  - name: red
    agent: test-writer
    strategies: [from-report, model]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [fails-as-reported, stable, tests-kept]
    freeze: true
  - name: green
    agent: implementer
    strategies: [patch, model]
    tools: [search, read, edit, run-tests]
    may_edit: [source, docs]
    gates: [passes, example-works, no-regressions, api-intact]
budget: {attempts: 4}
