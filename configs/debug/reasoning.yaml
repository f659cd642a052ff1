world: tot_lang.worlds.debug.world:Debugging
# A listed patch ends at the third step. A step with one move does not ask the model.
steps:
  - {moves: true, rank: false}  # Reproduce the symptom.
  - {moves: true, rank: false}  # Each patch and each suspect.
  - moves: true                 # A suspect's lines, as the model ranks them.
    history: false
    prompt: "\nTest output:\n${state.failure}\nFile ${state.file}:\n${state.listing}\nThe bug is in line "
  - history: false              # The model rewrites the line.
    prompt: "\nTest output:\n${state.failure}\nFile ${state.file}:\n${state.listing}\nWrong line: ${state.line}\nFixed line: "
    temperature: 1.0
    max_tokens: 80
  - {moves: true, rank: false}  # Run the fix again.
search: {strategy: best_first, width: 1, branches: 4, max_iterations: 60}
