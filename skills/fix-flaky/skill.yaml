version: 1
triggers:
  labels: [flaky, flaky test, flaky-test]
  files: ["**/test_*.py", "**/*_test.py"]
inputs: [target]
phases:
  - name: repair
    agent: test-writer
    strategies: [repair-all, model, repair-some]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [no-evasion, flake-repaired, still-pass, same-mutants-die]
budget: {attempts: 3}
