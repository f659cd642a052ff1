"""`tot serve` and `tot mcp`."""

import asyncio
import contextlib
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from tot_lang.api.shared import SharedModel
from tot_lang.cli import options
from tot_lang.cli.flags.serving import MAX_EXPANSIONS
from tot_lang.cli.flags.shared import pair
from tot_lang.engines.base import EngineSettings
from tot_lang.errors import InputError, needs_extra
from tot_lang.narration import printable
from tot_lang.server.catalog import Catalog


def serve(flags: Namespace) -> int:
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise InputError(needs_extra("tot serve", "serve"))
    from tot_lang.server.access_token import TOKEN_VARIABLE, given_token, kept_token
    from tot_lang.server.serving import Server
    from tot_lang.server.sessions import Caps

    given = given_token()
    token = given or kept_token()
    catalog = _catalog(flags)

    def announce(address: str) -> None:
        print(f"Serving on {address}", flush=True)
        # Whoever sets the variable has the token, and may keep this output in a log that others read.
        shown = f" followed by the value of {TOKEN_VARIABLE}" if given else token
        print(f"Open {address}/#token={shown}", flush=True)

    async def listen() -> None:
        caps = Caps(flags.max_expansions or MAX_EXPANSIONS, flags.max_concurrent, bool(flags.max_expansions))
        await Server(catalog, caps, token, announce).listen(flags.host, flags.port)

    # A busy search then keeps the interpreter from a request for 1 ms at a time, not 5.
    sys.setswitchinterval(0.001)
    with _terminated_as_by_ctrl_c(), contextlib.closing(catalog), contextlib.suppress(KeyboardInterrupt):
        asyncio.run(listen())
    return 0


def mcp(flags: Namespace) -> int:
    if not find_spec("mcp"):
        raise InputError(needs_extra("tot mcp", "mcp"))
    from tot_lang.server.mcp_tools import serve_tools

    with contextlib.redirect_stdout(
        sys.stderr
    ):  # A tree's code may print as it loads, and stdout is the wire.
        catalog = _catalog(flags)
    with _terminated_as_by_ctrl_c(), contextlib.closing(catalog), contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve_tools(catalog, flags.max_concurrent))
    return 0


def _catalog(flags: Namespace) -> Catalog:
    fixed = {name: options.value_of(value) for name, value in (pair(text, "--input") for text in flags.input)}
    runs = Path(flags.runs).absolute()
    catalog = Catalog(
        flags.trees, _profiles(flags), runs, strict=flags.strict, fixed=fixed, allow_exec=flags.allow_exec
    )
    for cause in catalog.left_out:
        print(printable(cause, "\n"), file=sys.stderr)
    return catalog


@contextlib.contextmanager
def _terminated_as_by_ctrl_c() -> Iterator[None]:
    """Once it has stopped, uvicorn raises the signal again, which would skip all closing."""
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _profiles(flags: Namespace) -> dict[str, SharedModel]:
    named: list[tuple[str, str | None]] = [pair(text, "--profile") for text in flags.profile]
    if flags.model or not named:
        named.insert(0, ("default", flags.model))
    if len(dict(named)) < len(named):
        raise InputError("each --profile needs a name of its own, and that of --model is 'default'")
    settings = EngineSettings(flags.threads, flags.context, flags.gpu_layers)
    models = {model: SharedModel(model, settings, flags.runtime) for _, model in named}
    return {name: models[model] for name, model in named}
