world: checks.py:Game24
thought:
  moves: true
  prompt: 'Goal ${target}, from ${state.left}: '
  history: false
search: {strategy: dfs, width: 1, branches: 4, max_iterations: null}
budget: {nodes: 200000}
