"""Searches inside an async program, one of them stopped by its callback."""

import asyncio

from tot_lang import Event, Stop, load
from tot_lang.events import Entered


async def impatient(event: Event) -> None:
    if isinstance(event, Entered) and event.iteration > 3:
        raise Stop


async def main() -> None:
    with load("game24", model="random", runs=None) as solve:
        results = await asyncio.gather(
            solve.acall("4 9 10 13"), solve.using(on_event=impatient).acall("3 3 8 8")
        )
    for result in results:
        print(result.status, "stopped by", result.stopped_by)


asyncio.run(main())
