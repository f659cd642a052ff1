# There are no thoughts: each sampled body is a conclusion.
steps: []
graded:
  items: [{likelihood: true}]
search: {strategy: "checks.py:in_waves", width: 1, branches: 12, temperature: 0.9, max_iterations: 4}
