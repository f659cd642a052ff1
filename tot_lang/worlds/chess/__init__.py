"""The `chess` tree's world. It needs python-chess, which is an extra because it is under the GPL."""

from importlib.util import find_spec

if find_spec("chess") is None:
    raise ModuleNotFoundError(
        'the chess tree needs python-chess: run pip install ".[chess]" in the tot_lang checkout', name="chess"
    )

from tot_lang.worlds.chess.world import Chess

__all__ = ["Chess"]
