version: 1
triggers:
  files: ["**/test_*.py", "**/*_test.py"]
inputs: [target]
phases:
  - name: migrate
    agent: test-writer
    strategies: [to-pytest, model]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [no-evasion, leaves-unittest, still-pass, same-mutants-die]
budget: {attempts: 3}
