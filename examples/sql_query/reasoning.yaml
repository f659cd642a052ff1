steps:
  - prompt: 'SELECT '
    regex: 'name|category|price|stock|COUNT\(\*\)|(SUM|AVG|MIN|MAX)\((price|stock)\)'
graded:
  items:
    - {likelihood: true}
search: {strategy: best_first, width: 1, branches: 3}
