version: 1
triggers:
  labels: [test cases, manual tests]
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
