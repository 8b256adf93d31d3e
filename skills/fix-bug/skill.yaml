version: 1
triggers:
  labels: [bug, defect, regression, crash]
  phrases: [traceback, regression, crash, crashes, bug, broken, wrong, incorrect, incorrectly, fails, hangs,
            to reproduce, actual behavior, actual behaviour, used to work]
  files: ["**/*.py"]
  fallback: true
inputs: [issue]
phases:
  - name: red
    agent: test-writer
    strategies: [from-report, model]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [fails-as-reported, stable, tests-kept]
    freeze: true
  - name: green
    agent: implementer
    strategies: [patch, model]
    tools: [search, read, edit, run-tests]
    may_edit: [source, docs]
    gates: [passes, example-works, no-regressions, api-intact]
budget: {attempts: 4}
