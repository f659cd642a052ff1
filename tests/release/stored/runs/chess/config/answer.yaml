# The world gives the answer. Only a mate that it has played out against every defence is verified.
explain:
  prompt: "\nLine: ${state.words}\nWhy it is best for ${state.player}:"
  max_tokens: 48
