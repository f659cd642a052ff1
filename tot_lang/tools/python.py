"""Running a model's Python in a process of its own, under limits. It is no sandbox."""

import ast
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tot_lang.processes import APART, kill_with_children
from tot_lang.user_code.world import Verdict

MOST_CHARACTERS = 100_000
MOST_SECONDS = 60
MOST_BYTES = 10**7  # Of any one file that the code writes.
PATIENCE = 4  # The clock allows this many times the CPU's seconds, so that a busy machine fails no test.
_CHILD = Path(__file__).with_name("python_child.py")
_ASSERTING = re.compile(r"assert\w*|raises")
_INHERITED = ("PATH", "PYTHONPATH", "SYSTEMROOT")  # And so no keys.


@dataclass(frozen=True)
class ProcessLimits:
    seconds: float = 2.0  # Of the CPU.
    megabytes: int = 1000

    def __post_init__(self) -> None:
        if not 0 < self.seconds <= MOST_SECONDS:
            raise ValueError(f"seconds must be above 0 and at most {MOST_SECONDS}, not {self.seconds:g}")
        if not 50 <= self.megabytes <= 10**6:
            raise ValueError(f"megabytes must be from 50 to 1,000,000, not {self.megabytes:,}")


def parse(source: str, name: str) -> ast.Module:
    """Runs nothing. Raises ValueError, with `name` and the line, for whatever Python would not compile."""
    if len(source) > MOST_CHARACTERS:
        raise ValueError(f"{name} may have {MOST_CHARACTERS:,} characters, not {len(source):,}")
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, name, "exec")
            return ast.parse(source)
    except SyntaxError as error:
        place = f", line {error.lineno}" if error.lineno else ""
        raise ValueError(f"{name}{place}: this is not Python: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise ValueError(f"{name}: this is nested too deeply for Python") from None


def check_tests(tests: str) -> None:
    """Runs nothing. Raises ValueError for tests that could not fail, or that `run_tests` could not run."""
    nodes = list(ast.walk(parse(tests, "tests")))
    if not any(map(_asserts, nodes)):
        raise ValueError("tests: they assert nothing. Write lines such as: assert double(2) == 4")
    used = {getattr(node, "id", None) or getattr(node, "attr", None) for node in nodes}
    for node in nodes:
        fault = ""
        if isinstance(node, ast.Assert) and isinstance(node.test, ast.Tuple):
            fault = "a tuple is always true, so take the brackets off this assert"
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            needed = node.args.args[: len(node.args.args) - len(node.args.defaults)]
            if node.name.startswith("test") and any(one.arg != "self" for one in needed):
                fault = f"{node.name} takes arguments, and there are no fixtures to give them"
            elif not (node.name.startswith(("test", "__", "setUp", "tearDown")) or node.name in used):
                fault = f"nothing calls {node.name}" if any(map(_asserts, ast.walk(node))) else ""
        if fault:
            raise ValueError(f"tests, line {getattr(node, 'lineno', 1)}: {fault}")


def _asserts(node: ast.AST) -> bool:
    name = getattr(node, "id", None) or getattr(node, "attr", "")
    return isinstance(node, ast.Assert | ast.Raise) or bool(_ASSERTING.fullmatch(name))


def run_tests(source: str, tests: str, limits: ProcessLimits, function: str = "") -> Verdict:
    """Whether the tests run to their end, and call `function`. Exit statuses and prints count for nothing."""
    reply = _run({"source": source, "tests": tests, "function": function}, limits)
    passed = Verdict(True, "the given tests pass, which shows no more than they check")
    return Verdict(False, reply["failure"]) if "failure" in reply else passed


def run_expressions(source: str, expressions: Sequence[str], limits: ProcessLimits) -> list[str | None]:
    """The start of each value's repr, after the source has run. None where it raised, or met a limit."""
    reply = _run({"source": source, "expressions": expressions}, limits)
    return list(reply.get("values", [None] * len(expressions)))


def _run(request: dict[str, object], limits: ProcessLimits) -> dict[str, Any]:
    seal = secrets.token_hex()  # Only a reply that bears it is the harness's own.
    request = {**request, **vars(limits), "seal": seal, "bytes": MOST_BYTES}
    with (
        tempfile.TemporaryDirectory(prefix="tot-python-", ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as replies,
        subprocess.Popen(
            [sys.executable, "-B", "-P", "-X", "utf8", _CHILD],
            cwd=folder,
            env=_environment(folder),
            stdin=subprocess.PIPE,
            stdout=replies,
            stderr=subprocess.DEVNULL,
            **APART,
        ) as child,
    ):
        try:
            child.communicate(json.dumps(request).encode(), timeout=limits.seconds * PATIENCE + 1)
        except subprocess.TimeoutExpired:
            return _too_slow(limits)
        finally:
            kill_with_children(child.pid)
        replies.seek(0)
        _, sealed, reply = replies.read(MOST_BYTES).partition(seal.encode())
    if sealed and reply.endswith(b"\n"):
        return dict(json.loads(reply.splitlines()[0]))
    return (
        _too_slow(limits)
        if _ran_out_of_cpu(child.returncode)
        else {"failure": "the code ended its process too early"}
    )


def _environment(folder: str) -> dict[str, str]:
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
        **dict.fromkeys(("HOME", "TMPDIR", "TEMP", "TMP"), folder),
        "PYTHONHASHSEED": "0",  # The order of a set must not decide a verdict by chance.
        "OPENBLAS_NUM_THREADS": "1",  # NumPy reserves memory for each thread.
    }


def _too_slow(limits: ProcessLimits) -> dict[str, Any]:
    return {"failure": f"the code was stopped at its limit of {limits.seconds:g} s"}


def _ran_out_of_cpu(status: int) -> bool:
    if sys.platform == "win32":
        return False
    import signal

    return -status in (signal.SIGPROF, signal.SIGXCPU)
