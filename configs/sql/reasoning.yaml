# No steps: the queries are themselves the branches.
steps: []
graded:
  items: [{likelihood: true}]
search: {branches: 8, max_iterations: 2}
