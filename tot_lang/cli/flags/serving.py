"""The commands that serve trees."""

import argparse

from tot_lang.cli.flags import shared
from tot_lang.cli.flags.shared import Commands, command, positive

MAX_EXPANSIONS = 64


def add_commands(commands: Commands) -> None:
    summary = "serve the explorer, live searches, and trees as OpenAI's chat models"
    add = command(commands, "serve", "serve:serve", summary, _offering).add_argument
    add("trees", nargs="*", metavar="TREE", help="trees to offer (default: the shipped ones)")
    add("--host", default="127.0.0.1", metavar="HOST", help="where to listen (default: 127.0.0.1)")
    add("--port", type=int, default=8024, metavar="N", help="0 is any free (default: 8024)")
    add("--profile", action="append", default=[], metavar="NAME=MODEL", help="offer a model under this name")
    summary = f"for each search (default: {MAX_EXPANSIONS}, and for a chat completion its tree's own limits)"
    add("--max-expansions", type=positive, metavar="N", help=summary)

    mcp = command(
        commands, "mcp", "serve:mcp", "serve trees as tools for an MCP agent, over stdio", _offering
    )
    mcp.add_argument("trees", nargs="+", metavar="TREE", help="each is a tool of its name")
    mcp.set_defaults(profile=[])


def _offering(parser: argparse.ArgumentParser) -> None:
    for group in (shared.runs_flags, shared.engine_flags, shared.strict_flags):
        group(parser)
    add = parser.add_argument
    add("--input", action="append", default=[], metavar="NAME=VALUE", help="fix an input, such as a database")
    add(
        "--allow-exec",
        action="store_true",
        help="offer trees that run code; any client can then run any code",
    )
    add("--max-concurrent", type=positive, default=16, metavar="N", help="searches at once (default: 16)")
