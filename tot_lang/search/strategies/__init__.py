"""Where to look next. A strategy is an async function of a Search, which returns when it has nowhere left.

None imports the search itself, since `tot check` reads them and must start quickly.
"""

from tot_lang.search.strategies.alpha_beta import adversarial
from tot_lang.search.strategies.monte_carlo import mcts
from tot_lang.search.strategies.simple import beam, best_first, dfs, doubling

__all__ = ["STRATEGIES", "adversarial", "beam", "best_first", "dfs", "doubling", "mcts"]

STRATEGIES = {
    strategy.__name__: strategy for strategy in (best_first, beam, dfs, doubling, adversarial, mcts)
}
