version: 1
triggers:
  labels: [test cases, manual tests]
  phrases: [manual test case, manual test cases, manual tests, structured test cases, qa cases, test cases from the requirements]
inputs: [issue]
runs_code: false
phases:
  - name: cases
    agent: test-writer
    strategies: [write-cases]
    tools: [read]
    may_edit: ["test-cases/*.jsonl", "test-cases/*.md"]
    gates: [valid-cases]
budget: {attempts: 1}
