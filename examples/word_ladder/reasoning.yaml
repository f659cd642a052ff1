world: checks.py:Ladder
graded:
  items:
    - {likelihood: true}
search: {strategy: best_first, width: 1, branches: 3, max_iterations: null}
budget: {nodes: 10000}
