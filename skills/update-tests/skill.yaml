version: 1
triggers:
  files: ["**/test_*.py", "**/*_test.py"]
inputs: [target]
phases:
  - name: update
    agent: test-writer
    strategies: [follow-all, model, follow-some]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [no-evasion, only-obsolete, still-pass, update-approved]
budget: {attempts: 3}
