# Each thought is one case that the world works out, so no model is asked.
world: checks.py:Evidence
thought: {moves: true, rank: false}
search: {strategy: dfs, width: 1, branches: all}
