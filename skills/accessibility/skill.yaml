version: 1
triggers:
  labels: [accessibility, a11y]
inputs: []
needs: [app, browser]
phases:
  - name: red
    agent: test-writer
    strategies: [audit-pages]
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
