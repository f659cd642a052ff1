world: tot_lang.worlds.physics:Physics
thought:
  moves: true
  prompt: '${state.cue}: '
  after: "\n${state.result}"
# The world gives a 0, of weight 1, to a move that breaks an advisory rule: its score falls to a tenth.
graded: {items: [{likelihood: true, weight: 0.111}], along_path: product}
search: {strategy: best_first, width: 1, branches: all, max_iterations: 200}
