version: 1
triggers:
  labels: [security tests, security-testing]
inputs: []
uses: [app]
packages: [bandit, hypothesis]
phases:
  - name: red
    agent: test-writer
    strategies: [try-defences, model]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [shows-a-fault, stable, tests-kept]
    freeze: true
  - name: green
    agent: implementer
    strategies: [patch, model]
    tools: [search, read, edit, run-tests]
    may_edit: [source, docs]
    gates: [passes, no-regressions]
budget: {attempts: 4}
