"""`tot mcp`, through the official client."""

import asyncio
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.server.client import endless
from tests.server.serving import PATIENCE
from tot_lang.store import read_tree_of


def test_each_tree_is_a_tool_with_a_schema_a_result_progress_and_cancellation():
    arguments = [
        "-m",
        "tot_lang",
        "mcp",
        "game24",
        str(endless()),
        "--model",
        "random",
        "--input",
        "target=10",
    ]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    told = asyncio.Event()

    async def progress(*_):
        told.set()

    async def use():
        async with asyncio.timeout(PATIENCE), Client(server) as client:
            game24, _ = (await client.list_tools()).tools
            assert (game24.name, game24.input_schema["required"]) == ("game24", ["numbers"])
            assert list(game24.input_schema["properties"]) == ["numbers"]
            assert game24.input_schema["properties"]["numbers"]["items"] == {"type": "integer"}
            result = await client.call_tool("game24", {"numbers": [2, 5]})
            assert (result.is_error, result.structured_content["status"]) == (False, "verified")
            assert sorted(result.structured_content["answer"].split(" * ")) == ["2", "5"]
            for given, cause in (
                ({"numbers": [1, 1]}, "no solution"),
                ({"numbers": [2], "target": 2}, "is fixed"),
            ):
                result = await client.call_tool("game24", given)
                assert result.is_error and cause in result.content[0].text

            search = asyncio.create_task(
                client.call_tool("endless", {"arg": "x"}, progress_callback=progress)
            )
            await told.wait()
            search.cancel()
            (folder,) = Path("runs").glob("*-endless-*")
            while not (finished := read_tree_of(folder).finished):
                await asyncio.sleep(0.1)
            assert finished.stopped_by == "interrupted"

    asyncio.run(use())
