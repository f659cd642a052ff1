world: checks.py:WordProblem
thought:
  moves: true
  after: "${state.equals}\n"
graded:
  items: [{likelihood: true}]
  along_path: product
search: {strategy: checks.py:likeliest_first, width: 1, branches: 8, max_iterations: 30, stop: exhaust}
