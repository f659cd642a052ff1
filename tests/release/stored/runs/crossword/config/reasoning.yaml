world: tot_lang.worlds.crossword:Crossword
thought:
  # The prompt holds nothing but the clue, so one ranking serves every line that reaches this entry.
  prompt: "Clue: ${state.clue}\nAnswer:"
  history: false
graded: {items: [{likelihood: true}], along_path: product}
search: {strategy: 'strategy.py:entry_by_entry', width: 8, branches: 4, max_iterations: null}
