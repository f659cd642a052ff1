"""The `chess` tree's world. It needs python-chess, which is an extra because it is under the GPL."""

from importlib.util import find_spec

from tot_lang.errors import needs_extra

if find_spec("chess") is None:
    raise ModuleNotFoundError(needs_extra("the chess tree", "chess"), name="chess")

from tot_lang.worlds.chess.world import Chess

__all__ = ["Chess"]
