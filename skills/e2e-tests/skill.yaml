version: 1
triggers:
  labels: [e2e, end-to-end, test case]
  files: ["**/*.feature"]
inputs: []
needs: [app, browser]
phases:
  - name: red
    agent: test-writer
    strategies: [from-scenario, model]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [tries-the-app, stable, tests-kept]
    freeze: true
  - name: green
    agent: implementer
    strategies: [patch, model]
    tools: [search, read, edit, run-tests]
    may_edit: [source, docs]
    gates: [passes, no-regressions]
budget: {attempts: 4}
