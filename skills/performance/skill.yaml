version: 1
triggers:
  labels: [performance, perf, slow]
inputs: []
phases:
  - name: red
    agent: test-writer
    strategies: [measure-cost]
    may_edit: [tests]
    gates: [fails-on-cost, stable, tests-kept]
    freeze: true
  - name: green
    agent: implementer
    strategies: [patch, model]
    tools: [search, read, edit, run-tests]
    may_edit: [source, docs]
    gates: [passes, no-regressions, api-intact]
budget: {attempts: 4}
