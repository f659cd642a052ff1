"""Each offered tree as a tool of the Model Context Protocol, over stdio."""

import asyncio
import json
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from tot_lang.errors import InputError, TotError
from tot_lang.events import Entered, Event, rendered, worded
from tot_lang.search.result import Result
from tot_lang.server.background import BackgroundTask
from tot_lang.server.bodies import NewSession, OfferedInput, OfferedTree
from tot_lang.server.catalog import Catalog

_JSON_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
_STATUSES = "Only `verified` means that code has proved the answer."
_RESULT = {
    "type": "object",
    "properties": {
        "answer": {"description": "Null if there is none."},
        "status": {
            "enum": ["verified", "unverified", "underdetermined", "no_answer"],
            "description": _STATUSES,
        },
        "evidence": {"type": "string"},
        "confidence": {"type": ["number", "null"]},
        "path": {"type": "array", "items": {"type": "string"}},
        "notices": {"type": "array", "items": {"type": "string"}},
        "run": {"type": ["string", "null"], "description": "The run's folder."},
    },
    "required": ["answer", "status", "evidence"],
}


async def serve_tools(catalog: Catalog, max_concurrent: int) -> None:
    """Until the client closes stdin."""
    tools = _Tools(catalog, max_concurrent)
    server = Server("tot", version=version("tot_lang"), on_list_tools=tools.listed, on_call_tool=tools.call)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


class _Tools:
    def __init__(self, catalog: Catalog, max_concurrent: int) -> None:
        self._catalog = catalog
        self._max_concurrent = max_concurrent
        self._running = 0

    async def listed(self, *_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_tool(tree) for tree in self._catalog.trees()])

    async def call(
        self, context: ServerRequestContext[Any], asked: types.CallToolRequestParams
    ) -> types.CallToolResult:
        self._running += 1
        try:
            if self._running > self._max_concurrent:
                raise InputError(f"the server is at its limit of {self._max_concurrent} searches at once")
            result = await self._search(context, asked.name, asked.arguments or {})
        except TotError as error:
            return types.CallToolResult(content=[_text(str(error))], is_error=True)
        finally:
            self._running -= 1
        shown = {
            name: getattr(result, name) for name in ("status", "evidence", "confidence", "path", "notices")
        }
        shown |= {"answer": rendered(result.answer), "run": result.run and str(result.run)}
        has_none = result.status == "no_answer"
        words = "no answer" if has_none else f"{worded(result.answer)}\n\n{result.status}"
        # Lone surrogates, which a log may hold, have no UTF-8.
        structured = json.loads(json.dumps(shown, ensure_ascii=False).encode(errors="replace"))
        content = _text(f"{words}: {result.evidence}")
        return types.CallToolResult(content=[content], structured_content=structured, is_error=has_none)

    async def _search(
        self, context: ServerRequestContext[Any], name: str, arguments: Mapping[str, Any]
    ) -> Result:
        tree, profile, inputs = self._catalog.resolve(NewSession(tree=name, inputs=dict(arguments)))
        loop = asyncio.get_running_loop()

        def report(event: Event) -> None:
            if isinstance(event, Entered) and event.phase == "select":
                told = context.session.report_progress(event.iteration, None, f"iteration {event.iteration}")
                asyncio.run_coroutine_threadsafe(told, loop)

        task = BackgroundTask(self._catalog.tree(tree, profile).using(on_event=report).acall(**inputs))
        try:
            return await task.outcome
        finally:
            task.cancel()  # It has an effect only if the client has cancelled.


def _tool(tree: OfferedTree) -> types.Tool:
    schema = {
        "type": "object",
        "properties": {one.name: _property(one) for one in tree.inputs},
        "required": [one.name for one in tree.inputs if one.required],
        "additionalProperties": False,
    }
    description = f"{tree.description} {_STATUSES}".strip()
    return types.Tool(name=tree.name, description=description, input_schema=schema, output_schema=_RESULT)


def _property(one: OfferedInput) -> dict[str, Any]:
    item = one.type.removeprefix("list[").removesuffix("]")
    schema: dict[str, Any] = {"type": _JSON_TYPES[item]} if item in _JSON_TYPES else {}
    schema = schema if item == one.type else {"type": "array", "items": schema}
    extras = {"description": one.description or None, "default": one.default}
    return schema | {key: value for key, value in extras.items() if value is not None}


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text.encode(errors="replace").decode())
