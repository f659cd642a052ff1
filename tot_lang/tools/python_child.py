"""The process in which a model's Python runs. It is started as a script, and imports nothing of ours."""

import ast
import builtins
import json
import os
import sys
from collections.abc import Callable, Iterator
from types import CoroutineType, FrameType, GeneratorType, ModuleType
from typing import Any

SOLUTION, TESTS = "solution", "tests"
MOST_SHOWN = 200
MOST_PARTS = 100_000  # Of a value, in the search for a rigged one.
_DECIDING = [f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge", "contains", "sub", "rsub", "abs")]


def _limit(request: dict[str, Any]) -> None:
    if sys.platform == "win32":
        return
    import contextlib
    import resource
    import signal

    signal.setitimer(signal.ITIMER_PROF, request["seconds"])
    for kind, most in (
        (resource.RLIMIT_CPU, int(request["seconds"]) + 2),  # For the processes that the code starts.
        (resource.RLIMIT_AS, request["megabytes"] * 10**6),
        (resource.RLIMIT_FSIZE, request["bytes"]),
        (resource.RLIMIT_CORE, 0),
    ):
        with contextlib.suppress(ValueError):  # The system's own limit is lower.
            resource.setrlimit(kind, (most, most))


def _shown(value: object, show: Callable[[object], str] = repr) -> str:
    try:
        text = " ".join(show(value)[: 2 * MOST_SHOWN].splitlines())
    except Exception:
        return f"a {type(value).__name__}"
    text = text.encode(errors="backslashreplace").decode()
    return text if len(text) <= MOST_SHOWN else text[:MOST_SHOWN] + "..."


def _load(source: str) -> dict[str, Any]:
    module = sys.modules[SOLUTION] = ModuleType(SOLUTION)
    exec(compile(source, SOLUTION, "exec"), vars(module))  # noqa: S102
    return vars(module)


class _Watching(ast.NodeTransformer):
    """Passes the value of each of the tests' calls through `TestRun.saw`."""

    def visit_Call(self, call: ast.Call) -> ast.AST:
        where = [ast.Constant(ast.unparse(call)), ast.Constant(call.lineno)]
        self.generic_visit(call)
        return ast.copy_location(ast.Call(ast.Name("__saw__", ast.Load()), [call, *where], []), call)


class TestRun:
    """One run of the tests. They get names of their own, which the solution cannot rebind."""

    def __init__(self, solution: dict[str, Any], tests: str, function: str) -> None:
        self._tests = ast.parse(tests)
        self._own = [node.name for node in self._tests.body if hasattr(node, "name")]
        self._statements = {
            line: ast.unparse(node).splitlines()[0]
            for node in ast.walk(self._tests)  # Outer ones come first, and so give way.
            if isinstance(node, ast.stmt)
            for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)
        }
        self._classes = [one for one in solution.values() if isinstance(one, type)]
        # A suite's own `unittest.main()` would end the process.
        is_suite = "unittest.main(" in tests or "pytest.main(" in tests
        self._names = solution | {"__name__": TESTS if is_suite else "__main__", "__saw__": self.saw}
        self._names["__builtins__"] = dict(vars(builtins))
        self._functions: dict[tuple[object, str], object] = {}
        self._latest: dict[str, tuple[str, object]] = {}
        self._uncalled = function
        self._foul = ""

    def failure(self) -> str:
        sys.setprofile(self._await_call)
        try:
            watched = ast.fix_missing_locations(_Watching().visit(self._tests))
            for statement in watched.body:
                self._note_functions()
                exec(compile(ast.Module([statement], []), TESTS, "exec"), self._names)  # noqa: S102
            self._note_functions()
            for name in self._own:
                _run_if_a_test(name, self._names[name])
            self._note_functions()
        except BaseException as error:
            return self._foul or self._explained(error)
        return self._foul or (self._uncalled and f"the tests never called {self._uncalled}")

    def _await_call(self, frame: FrameType, *_: object) -> None:
        if (frame.f_code.co_filename, frame.f_code.co_name) == (
            SOLUTION,
            self._uncalled,
        ) or not self._uncalled:
            self._uncalled = ""
            sys.setprofile(None)

    def saw(self, value: object, call: str, line: int) -> object:
        self._latest[self._statements[line]] = call, value
        if any(map(self._is_rigged, _parts(value))):
            self._foul = f"{_shown(call, str)} gave an object that decides its own comparisons"
        return value

    def _is_rigged(self, value: object) -> bool:
        if (kind := type(value)) in (int, float, str, bool, bytes, list, tuple, dict, set):
            return False
        codes = [getattr(getattr(kind, name, None), "__code__", None) for name in _DECIDING]
        if kind not in self._classes and any(code and code.co_filename == SOLUTION for code in codes):
            return True
        try:
            return (value == object()) is True
        except Exception:
            return False

    def _note_functions(self) -> None:
        """The tests may rely on `math.isclose`, say, so the solution must not put its own in its place."""
        for name, holder in list(self._names.items()):
            for key, value in vars(holder).items() if isinstance(holder, ModuleType | type) else ():
                if callable(value) and self._functions.setdefault((holder, key), value) is not value:
                    self._foul = f"the code replaced {name}.{key}"

    def _explained(self, error: BaseException) -> str:
        statement, entry = "a test", error.__traceback__
        while entry:
            if entry.tb_frame.f_code.co_filename == TESTS:
                statement = self._statements.get(entry.tb_lineno, statement)
            entry = entry.tb_next
        if not isinstance(error, AssertionError):
            return f"{_shown(statement, str)} raised {_described(error)}"
        call, value = self._latest.get(statement, ("", None))
        detail = _shown(error, str) or (call and f"{_shown(call, str)} gave {_shown(value)}")
        return f"{_shown(statement, str)} failed" + (f": {detail}" if detail else "")


def _parts(value: object) -> Iterator[object]:
    waiting = [value]
    for _ in range(MOST_PARTS):
        if not waiting:
            return
        yield (part := waiting.pop())
        if isinstance(part, list | tuple | set | frozenset | dict) and len(waiting) < MOST_PARTS:
            waiting += [*part, *part.values()] if isinstance(part, dict) else part


def _run_if_a_test(name: str, found: Any) -> None:
    """As pytest would, but that a skip is a failure."""
    unittest = sys.modules.get("unittest")
    if isinstance(found, type) and unittest and issubclass(found, unittest.TestCase):
        unittest.defaultTestLoader.loadTestsFromTestCase(found).debug()
    elif isinstance(found, type) and name.startswith("Test"):
        for method in dir(found):
            _run_if_a_test(method, getattr(found(), method) if method.startswith("test") else None)
    elif name.startswith("test") and callable(found) and isinstance(result := found(), CoroutineType):
        import asyncio

        asyncio.run(result)


def _described(error: BaseException) -> str:
    detail = "it went over the memory limit" if isinstance(error, MemoryError) else _shown(error, str)
    return f"{type(error).__name__}: {detail}".removesuffix(": ")


def _value(expression: str, names: dict[str, Any]) -> str | None:
    try:
        value = eval(expression, names)  # noqa: S307
        return _shown(list(value) if isinstance(value, GeneratorType) else value)
    except BaseException:
        return None


def _reply(request: dict[str, Any]) -> dict[str, object]:
    try:
        solution = _load(request["source"])
    except BaseException as error:
        return {"failure": f"loading the code raised {_described(error)}"}
    if "expressions" in request:
        return {"values": [_value(one, solution) for one in request["expressions"]]}
    failure = TestRun(solution, request["tests"], request["function"]).failure()
    return {"failure": failure} if failure else {}


def main() -> None:
    request, replies, nowhere = json.load(sys.stdin), os.dup(1), os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    _limit(request)
    seal, dumps, write, leave = request.pop("seal"), json.dumps, os.write, os._exit
    write(replies, f"{seal}{dumps(_reply(request))}\n".encode())
    leave(0)  # Without waiting for the code's threads.


if __name__ == "__main__":
    main()
