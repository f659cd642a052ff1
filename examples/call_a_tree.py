"""Call a shipped tree as a function, watch its events, and solve several problems in shared batches."""

from tot_lang import Event, load
from tot_lang.events import Answered


def report(event: Event) -> None:
    if isinstance(event, Answered):
        print("found at node", event.node)


# The model "random" has no weights. Leave `model` out for the default, or name your own.
with load("game24", model="random", runs=None) as solve:
    result = solve.using(on_event=report)("4 9 10 13")
    print(result.status, result.answer, "by", " → ".join(result.path))

    for result in solve.map(["3 3 8 8", "1 1 1 1", {"numbers": [2, 3, 5], "target": 17}]):
        print(result.status, result.evidence)
