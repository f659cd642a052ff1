thought:
  prompt: '- '
  choice: ${labels}
vital:
  items:
    - {call: checks.py:still_overlaps}
graded:
  items:
    - {likelihood: true}
stopping:
  items:
    - {call: checks.py:all_zones_placed}
search: {strategy: dfs, width: 1, branches: all, max_iterations: 100}
