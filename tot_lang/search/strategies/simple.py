"""The strategies that need nothing but a ranking."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tot_lang.search.strategies.search import Search


async def best_first(search: Search) -> None:
    """Always the best leaves, wherever in the tree they are."""
    search.selects_only("best")
    while leaves := search.best_leaves():
        await search.expand(leaves)


async def beam(search: Search) -> None:
    """The best of the newest layer. If they all end, it goes back to the best leaves passed over."""
    search.selects_only("newest")
    layer = [search.root]
    while layer := search.ranked(layer)[: search.width] or search.best_leaves():
        layer = await search.expand(layer)


async def dfs(search: Search) -> None:
    """The best child first, back to its siblings when it fails, and then to its parent's untried moves."""
    stack = [search.root]
    while stack := stack or search.best_leaves(1):
        node = stack.pop()
        children = await search.expand([node])
        if search.has_untried(node):
            stack.append(node)
        stack += reversed(search.ranked(children))


async def doubling(search: Search) -> None:
    """The best leaf gets one child, then as many again as it has. So an easy problem costs one sample."""
    while leaves := search.best_leaves(1):
        await search.expand(leaves, branches=len(leaves[0].children) or 1)
