version: 1
triggers:
  labels: [oracles, property tests]
  phrases: [oracle, oracles, assertion, assertions, weak assertions, weak tests, stronger assertions, assert nothing,
            asserts nothing, no assertions, smoke tests, properties, property test, property tests, property-based,
            property based, hypothesis, invariant, invariants, round trip, round-trip, roundtrip, idempotent,
            idempotence, metamorphic]
inputs: [target]
packages: [coverage, hypothesis]
phases:
  - name: oracles
    agent: test-writer
    strategies: [find-oracles, model]
    tools: [search, read, edit, run-tests]
    may_edit: [tests]
    gates: [kills-a-mutant, tests-kept]
    prune: true
