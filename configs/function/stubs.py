"""Where the model's lines go in a stub, and the source that they make of it."""

import ast
import re
import textwrap

from tot_lang.tools.python import ProcessLimits, check_tests, parse

Function = ast.FunctionDef | ast.AsyncFunctionDef
PLACEHOLDER = re.compile(r"pass|\.\.\.|raise NotImplementedError(\(.*\))?")
# Small models often use these and forget to import them.
MODULES = ("bisect", "cmath", "collections", "functools", "heapq", "itertools", "math", "operator", "re")
IMPORTS = {name: f"import {name}\n" for name in MODULES}
IMPORTS |= {name: f"from collections import {name}\n" for name in ("Counter", "defaultdict", "deque")}
IMPORTS["reduce"] = "from functools import reduce\n"


def read(stub: str, tests: str, seconds: float, megabytes: int) -> dict[str, object]:
    """`head` runs to the end of the unfinished function's docstring, and `tail` is what follows its body."""
    stub, tests = _clean(stub), _clean(tests)
    stub += " ..." if re.search(r"\)( *->.*)? *:\Z", stub) else ""  # A signature alone is a stub too.
    function, lines = _unfinished(parse(stub, "stub")), stub.split("\n")
    check_tests(tests)
    first, has_docstring = function.body[0], ast.get_docstring(function) is not None
    before = lines[first.lineno - 1].encode()[: first.col_offset].decode()
    indent = lines[function.lineno - 1][: function.col_offset] + "    " if before.strip() else before
    signature = "\n".join([*lines[: first.lineno - 1], before]).rstrip()
    docstring = f"\n{indent}{ast.get_source_segment(stub, first)}" if has_docstring else ""
    hinted = signature if function.returns else re.sub(r"\) *:\Z", f"){_hint(function, tests)}:", signature)
    return {
        "name": function.name,
        "head": signature + docstring,
        "shown": hinted + (docstring or f'\n{indent}"""Pass the tests."""'),
        "indent": indent,
        "tail": "".join(f"{line}\n" for line in lines[function.end_lineno :]),
        "asserts": tests,
        "limits": ProcessLimits(seconds, megabytes),
    }


def _clean(text: str) -> str:
    return textwrap.dedent(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))).rstrip()


def _unfinished(stub: ast.Module) -> Function:
    found = []
    for node in (node for node in ast.walk(stub) if isinstance(node, Function)):
        body = node.body[ast.get_docstring(node) is not None :]
        found += [node] if all(PLACEHOLDER.fullmatch(ast.unparse(one)) for one in body) else []
    if len(found) != 1:
        names = ", ".join(one.name for one in found) or "none"
        raise ValueError(f"stub: exactly one function must have only a docstring, pass or ...; found {names}")
    return found[0]


def _hint(function: Function, tests: str) -> str:
    """The type that the tests expect, since a list in place of a tuple is a common mistake."""
    for node in ast.walk(parse(tests, "tests")):
        match node:
            case ast.Compare(
                ast.Call(ast.Name(function.name)), [ast.Eq()], [ast.Tuple() | ast.List() as value]
            ):
                return f" -> {type(value).__name__.lower()}"
    return ""


def source(body: str, head: str, tail: str) -> str:
    """The whole text, with the imports that it lacks."""
    text = f"{head}{body.rstrip()}\n{tail}"
    try:
        nodes = list(ast.walk(parse(text, "the code")))
    except ValueError:
        return text  # The tests will say what is wrong.
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    bound = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    bound |= {getattr(node, field, "") for node in nodes for field in ("arg", "name", "asname")}
    missing = "".join(IMPORTS[name] for name in sorted(used & IMPORTS.keys() - bound))
    return text if "__future__" in head else missing + text
