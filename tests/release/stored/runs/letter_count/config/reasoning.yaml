world: checks.py:Spelling
thought:
  prompt: 'Is ${state.next} the letter ${letter}? '
  choice: ['yes', 'no']
  after: ", ${state.count} so far\n"
search: {strategy: dfs, width: 1, branches: 1, max_iterations: 250}
