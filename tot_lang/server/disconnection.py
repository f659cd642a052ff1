"""Noticing that a client has gone away."""

from fastapi import Request


async def disconnected(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
