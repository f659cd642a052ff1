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
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from tot_lang.analysis.jobs import Bench, Emit, Job, Recipe
from tot_lang.analysis.ledger import Record
from tot_lang.api.tree_of_thoughts import program_of
from tot_lang.errors import InputError, ModelError, TotError, needs_extra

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
        try:
            import ray
        except ImportError:
            raise InputError(needs_extra("--ray", "ray")) from None
        parcel = _pack(recipe, runs)
        _require_listening(address)
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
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
        self._task = ray.remote(num_cpus=threads, max_retries=RETRIES)(_work)

    def run(self, jobs: Sequence[Job], emit: Emit) -> None:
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


def _pack(recipe: Recipe, runs: Path) -> _Parcel:
    bench = Bench(recipe, runs)
    program = program_of(bench.base)
    bench.close()
    if program.spec.initial.memory:
        raise InputError("a memory is one machine's file, so it cannot be used with --ray")
    home = program.source.folder
    code = {path.name: path for path in home.glob("*.py")} if home and program.code else {}
    for one in program.code:
        if home and one.reference and one.reference.source is not None:
            if not (path := Path(one.reference.location)).is_relative_to(home):
                raise InputError(
                    f"{path} is outside the tree's folder, so it cannot be sent to Ray's workers"
                )
            code[path.relative_to(home).as_posix()] = path
    if sum(path.stat().st_size for path in code.values()) > MAX_CODE_BYTES:
        raise InputError(f"the Python files in {home} hold over {MAX_CODE_BYTES:,} bytes")
    options = {**recipe.options, "threads": recipe.options.get("threads") or 1}
    files = {name: path.read_bytes() for name, path in code.items()}
    return _Parcel(secrets.token_hex(8), replace(recipe, options=options), _read(recipe.config), files)


def _read(folder: Path) -> Files:
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _write(folder: Path, files: Files) -> None:
    try:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None


_benches: dict[str, tuple[Bench, Path]] = {}


def _bench(parcel: _Parcel) -> tuple[Bench, Path]:
    if parcel.id not in _benches:
        home = Path(tempfile.mkdtemp(prefix="tot-"))
        atexit.register(shutil.rmtree, home, ignore_errors=True)
        _write(home / "config", parcel.config)
        (home / "code").mkdir()
        _write(home / "code", parcel.code)
        recipe = replace(parcel.recipe, config=home / "config", folder=str(home / "code"))
        _benches[parcel.id] = Bench(recipe, home / "runs"), home / "runs"
    return _benches[parcel.id]


def _work(parcel: _Parcel, job: Job) -> tuple[list[Record], Files] | TotError:
    records: list[Record] = []
    try:
        bench, runs = _bench(parcel)
        asyncio.run(job.run(bench, records.append))
    except TotError as error:
        return error
    files = _read(runs)
    shutil.rmtree(runs, ignore_errors=True)
    return records, files
