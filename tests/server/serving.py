"""A real server on a loopback port, in this process or in one of its own."""

import asyncio
import contextlib
import os
import subprocess
import sys
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

from tot_lang.api.shared import SharedModel
from tot_lang.concurrency import in_thread
from tot_lang.engines.base import EngineSettings
from tot_lang.server.catalog import Catalog
from tot_lang.server.serving import Server
from tot_lang.server.sessions import Caps

PATIENCE = 60
TOKEN = "a-token-for-these-tests"


@contextlib.contextmanager
def serving(runs, trees=("game24",), models=None, token=TOKEN, max_expansions=64, max_concurrent=16, **more):
    """Yields the address. `models` maps profile names to engines or model names."""
    models = models or {"default": "random"}
    profiles = {name: SharedModel(model, EngineSettings(), None) for name, model in models.items()}
    ready, servers = Future(), []

    async def listen():
        servers.append(Server(catalog, Caps(max_expansions, max_concurrent), token, ready.set_result))
        await servers[0].listen("127.0.0.1", 0)

    with contextlib.closing(
        Catalog([str(tree) for tree in trees], profiles, Path(runs).absolute(), **more)
    ) as catalog:
        ended = in_thread(lambda: asyncio.run(listen()))
        try:
            yield wait([ready, ended], PATIENCE, FIRST_COMPLETED).done.pop().result()
        finally:
            for server in servers:
                server.should_exit = True
            ended.result(PATIENCE)


@contextlib.contextmanager
def tot_serve(*arguments, **variables):
    """Yields the process and its address."""
    command = [sys.executable, "-m", "tot_lang", "serve", "--port", "0", *map(str, arguments)]
    inherited = dict(os.environ, TOT_TOKEN=TOKEN)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=inherited | variables) as process:
        try:
            line = in_thread(process.stdout.readline).result(PATIENCE)
            assert line.startswith("Serving on http://127.0.0.1:")
            yield process, line.split()[-1]
        finally:
            process.kill()
