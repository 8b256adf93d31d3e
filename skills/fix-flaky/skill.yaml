version: 1
triggers:
  phrases: [flaky, flake, flakes, flakiness, deflake, intermittent, intermittently, fails sometimes, sometimes fails,
            fail sometimes, sometimes fail, fails randomly, randomly fails, fails at random, non-deterministic,
            nondeterministic, order-dependent, order dependent, passes alone, passes on its own, unstable test,
            test pollution]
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
