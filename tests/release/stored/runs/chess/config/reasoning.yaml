world: tot_lang.worlds.chess:Chess
thought: {moves: true, rank: false, after: ' '}
search: {strategy: dfs, width: 1, branches: all, max_iterations: null}
budget: {seconds: 3}
