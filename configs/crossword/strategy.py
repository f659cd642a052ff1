"""A beam search that is as wide as it can afford to be."""

from tot_lang import Search


async def entry_by_entry(search: Search) -> None:
    """All the lines fill the same entry in one layer, so their scores weigh the same clues."""
    layer = [search.root]
    while layer:
        children = await search.expand(layer)
        # A ranking is paid for once, so its other words cost nothing to try.
        while unfinished := [node for node in layer if search.has_untried(node)]:
            children += await search.expand(unfinished)
        if not children:
            return
        fewest = min(search.state(node).flaws for node in children)
        layer = search.ranked(node for node in children if search.state(node).flaws == fewest)
        best = search.state(layer[0])
        if best.is_full:
            del layer[1:]
        elif best.fills is None:  # Otherwise every line shares the same rankings, and all can be kept.
            del layer[search.width :]
