version: 1
triggers:
  labels: [coverage, tests, testing]
  files: ["**/*.py"]
  fallback: true
inputs: [target]
packages: [coverage, hypothesis]
phases:
  - name: cover
    agent: test-writer
    strategies: [cover, model]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [earns-its-place, no-new-imports, tests-kept]
    prune: true
budget: {attempts: 3}
