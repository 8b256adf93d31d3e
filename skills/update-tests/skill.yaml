version: 1
triggers:
  phrases: [update the tests, update tests, update the test, update my tests, update failing tests, obsolete,
            obsolete tests, outdated tests, stale tests, out of date, tests broke after, tests fail after,
            tests are failing after, intended change, changed on purpose, match the new behaviour,
            match the new behavior]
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
