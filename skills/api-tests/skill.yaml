version: 1
triggers:
  labels: [api tests, api-testing]
inputs: []
needs: [app]
packages: ["schemathesis>=4.32,<5"]
phases:
  - name: red
    agent: test-writer
    strategies: [from-openapi, model]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [fails-on-the-app, stable, tests-kept]
    freeze: true
  - name: green
    agent: implementer
    strategies: [patch, model]
    tools: [search, read, edit, run-tests]
    may_edit: [source, docs]
    gates: [passes, no-regressions]
budget: {attempts: 4}
