version: 1
triggers:
  labels: [oracles, property tests]
inputs: [target]
packages: [coverage, hypothesis]
phases:
  - name: oracles
    agent: test-writer
    strategies: [find-oracles, model]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [kills-a-mutant, tests-kept]
    prune: true
