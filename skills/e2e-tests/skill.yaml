version: 1
triggers:
  labels: [e2e, end-to-end, test case]
  phrases: [e2e, end-to-end test, end-to-end tests, end to end test, end to end tests, browser test, browser tests,
            playwright test, playwright tests, ui test, ui tests, gherkin, scenario outline, "scenario:",
            given i am, when i fill in, then i should see]
  files: ["**/*.feature"]
inputs: []
needs: [app, browser]
phases:
  - name: red
    agent: test-writer
    strategies: [from-scenario, model]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [tries-the-app, stable, tests-kept]
    freeze: true
  - name: green
    agent: implementer
    strategies: [patch, model]
    tools: [search, read, edit, run-tests]
    may_edit: [source, docs]
    gates: [passes, no-regressions]
budget: {attempts: 4}
