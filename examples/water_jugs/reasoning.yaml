world: checks.py:Jugs
thought: {moves: true, after: ", leaving ${state.levels}\n"}
search: {strategy: best_first, width: 1, branches: 3, max_iterations: null}
budget: {nodes: 2000}
