# No steps: the queries are themselves the branches.
steps: []
graded:
  items: [{likelihood: true}]
# Another round is written only if no query of the first one runs.
search: {branches: 12, stop: first, max_iterations: 3}
