version: 1
triggers:
  labels: ["pricing"]
  phrases: []
inputs: [issue]
phases:
  - name: red
    agent: test-writer
    strategies: [from-report, model]
    may_edit: [tests]        # path classes or globs
    gates: [fails-as-reported, stable, tests-kept]
    freeze: true
  - name: green
    agent: implementer
    strategies: [patch, model]
    may_edit: [source]
    gates: [passes, no-regressions, api-intact]
budget: {attempts: 4}
