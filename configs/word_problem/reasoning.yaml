world: checks.py:WordProblem
thought:
  moves: true
  prompt: ${state.before}
  after: ${state.after}
graded:
  # Only the last move has a second grade, the world's. The small weight lets that one decide there.
  items: [{likelihood: true, weight: 0.001}]
  along_path: product
search:
  strategy: strategy.py:likeliest_first
  width: 1
  branches: 10
  negligible: 0.05
  max_iterations: 40
  stop: exhaust
