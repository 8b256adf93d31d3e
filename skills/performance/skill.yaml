version: 1
triggers:
  labels: [performance, perf, slow]
  phrases: [got slow, is slow, are slow, very slow, too slow, so slow, really slow, extremely slow, became slow,
            slow on, slow with, slow for, slow when, slow since, slower, slowdown, slows down, quadratic time,
            is quadratic, quadratically, exponential time, "O(n^2)", "O(n²)", "O(n**2)", n+1 queries, n+1 query,
            performance regression, performance problem, performance issue, poor performance, no longer cached]
inputs: []
phases:
  - name: red
    agent: test-writer
    strategies: [measure-cost]
    may_edit: [tests]
    gates: [fails-on-cost, stable, tests-kept]
    freeze: true
  - name: green
    agent: implementer
    strategies: [patch, model]
    tools: [search, read, edit, run-tests]
    may_edit: [source, docs]
    gates: [passes, no-regressions, api-intact]
budget: {attempts: 4}
