"""Jobs on a Ray cluster. Each worker keeps one engine, and only the driver writes results."""

import asyncio
import atexit
import contextlib
import logging
import os
import secrets
import shutil
import socket
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tot_lang.analysis.jobs import Bench, Found, Job, Recipe
from tot_lang.api.tree_files import users_files
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.errors import InputError, ModelError, TotError, needs_extra
from tot_lang.files import make_private_folder, write_atomically
from tot_lang.lang.program import Program

RETRIES = 5
MAX_CODE_BYTES = 50_000_000
Files = Mapping[str, bytes]


@dataclass(frozen=True)
class _Parcel:
    """A tree with its files, since workers need not share a disk with the driver."""

    id: str
    recipe: Recipe
    config: Files
    code: Files


class Cluster:
    def __init__(self, address: str, recipe: Recipe, runs: Path) -> None:
        # Ray reads these as it is imported. Under `uv run` it would upload the whole working folder.
        os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = "0"
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError:
            raise InputError(needs_extra("--ray", "ray")) from None
        with contextlib.closing(Bench.load(recipe, runs)) as bench:
            self.program = program_of(bench.base)
        parcel = _pack(recipe, self.program)
        _require_listening(address)
        # Ray prints the news of a worker's death where the results go.
        self._redirection = contextlib.ExitStack()
        self._redirection.enter_context(contextlib.redirect_stdout(sys.stderr))
        try:
            ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError, RuntimeError) as error:
            self.close()
            raise ModelError(f"cannot join the Ray cluster at {address}: {error}") from None
        self._runs = runs
        self._parcel = ray.put(parcel)
        threads = parcel.recipe.options["threads"]
        nodes = ray.nodes()  # type: ignore[no-untyped-call, unused-ignore]
        if not any(node["Alive"] and node["Resources"].get("CPU", 0) >= threads for node in nodes):
            self.close()
            raise InputError(f"no node of the Ray cluster at {address} has {threads} CPUs. Lower --threads.")
        self._task: Any = ray.remote(num_cpus=threads, max_retries=RETRIES)(_work)

    def run(self, jobs: Sequence[Job[Found]], emit: Callable[[Found], None]) -> None:
        """A job whose worker dies is run again. It has handed in nothing, so no result repeats."""
        import ray

        waiting = [self._task.remote(self._parcel, job) for job in jobs]
        while waiting:
            done, waiting = ray.wait(waiting, timeout=1)
            for reference in done:
                try:
                    outcome = ray.get(reference)
                except ray.exceptions.RayError as error:
                    raise ModelError(f"a Ray worker failed: {str(error).strip().splitlines()[-1]}") from None
                if isinstance(outcome, TotError):
                    raise outcome
                records, files = outcome
                _write(self._runs, files)
                for record in records:
                    emit(record)

    def close(self) -> None:
        import ray

        ray.shutdown()
        self._redirection.close()


def _require_listening(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), timeout=5).close()
    except ValueError:
        raise InputError(f"--ray takes HOST:PORT, ray://HOST:PORT or auto, not '{address}'") from None
    except OSError as error:
        raise ModelError(f"cannot reach the Ray cluster at {address}: {error.strerror or error}") from None


def _pack(recipe: Recipe, program: Program) -> _Parcel:
    if program.spec.initial.memory:
        raise InputError("a memory is one machine's file, so it cannot be used with --ray")
    files = users_files(program)
    if sum(map(len, files.values())) > MAX_CODE_BYTES:
        raise InputError(f"the files of {program.name} hold over {MAX_CODE_BYTES:,} bytes")
    options = {**recipe.options, "threads": recipe.options.get("threads") or 1}
    return _Parcel(secrets.token_hex(8), replace(recipe, options=options), _read(recipe.config), files)


def _read(folder: Path) -> Files:
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _write(folder: Path, files: Files) -> None:
    try:
        for name, content in files.items():
            make_private_folder((folder / name).parent)
            write_atomically(folder / name, content)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None


_benches: dict[str, tuple[Bench, Path]] = {}


def _bench(parcel: _Parcel) -> tuple[Bench, Path]:
    if parcel.id not in _benches:
        home = Path(tempfile.mkdtemp(prefix="tot-"))
        atexit.register(shutil.rmtree, home, ignore_errors=True)
        _write(home / "config", parcel.config)
        # Deep enough that what the tree names with ../ still lies in this folder.
        code = home.joinpath("code", *["_"] * max((name.count("../") for name in parcel.code), default=0))
        code.mkdir(parents=True)
        _write(code, {os.path.normpath(code / name): content for name, content in parcel.code.items()})
        # A shipped tree brings no code, and runs from the worker's own installation.
        folder = str(code) if parcel.code else parcel.recipe.folder
        recipe = replace(parcel.recipe, config=home / "config", folder=folder)
        _benches[parcel.id] = Bench.load(recipe, home / "runs"), home / "runs"
    return _benches[parcel.id]


def _work(parcel: _Parcel, job: Job[Found]) -> tuple[list[Found], Files] | TotError:
    records: list[Found] = []
    try:
        bench, runs = _bench(parcel)
        asyncio.run(job.run(bench, records.append))
    except TotError as error:
        if parcel.id in _benches:  # Its run must not go out with the next job's.
            shutil.rmtree(_benches[parcel.id][1], ignore_errors=True)
        return error
    files = _read(runs)
    shutil.rmtree(runs, ignore_errors=True)
    return records, files
