version: 1
triggers:
  labels: [mutation, mutants]
  files: ["**/*.py"]
inputs: [target]
packages: [coverage, hypothesis]
phases:
  - name: kill
    agent: test-writer
    strategies: [kill, model]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [earns-its-place, no-new-imports, tests-kept]
    prune: true
budget: {attempts: 3}
