world: tot_lang.worlds.algebra:Algebra
thought:
  prompt: '- '
  after: "${state.shown}\n"
graded: {items: [{likelihood: true}], along_path: product}
search: {strategy: beam, width: 1, branches: 3, max_iterations: 60, max_depth: 24}
