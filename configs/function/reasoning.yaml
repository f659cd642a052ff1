# There are no thoughts: each sampled body is a conclusion.
steps: []
graded:
  items: [{likelihood: true}]
search: {width: 1, branches: 8, temperature: 0.9, max_iterations: 4}
