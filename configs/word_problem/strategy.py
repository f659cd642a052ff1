"""Best-first search that knows when to stop."""

from tot_lang import Search


async def likeliest_first(search: Search) -> None:
    """A line's score only falls as it grows, so one that is below the best answer can never win."""
    best = 0.0
    while leaves := [leaf for leaf in search.best_leaves() if leaf.score is None or leaf.score > best]:
        await search.expand(leaves)
        ends = [child for leaf in leaves for child in leaf.children if search.state(child).wants == "nothing"]
        best = max([best, *(end.score or 0 for end in ends)])
