"""LMQL source to a function that runs it."""

import inspect
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lmql.language.compiler import LMQLCompiler
from lmql.runtime.lmql_runtime import EmptyVariableScope, FunctionContext

import tot_lang.engines.lmql.regex_constraint  # noqa: F401 (the compiler must find it registered)


@cache
def compile_query(body: str) -> Any:
    """As `lmql.query`, which would leave its files behind and put the temporary folder on `sys.path`."""
    with TemporaryDirectory(prefix="tot-lmql-") as folder:
        source = Path(folder, "query.lmql")
        source.write_text(body, encoding="utf-8")
        spec = spec_from_file_location("lmql_query", LMQLCompiler().compile(str(source)).compiled_file)
        assert spec and spec.loader
        module = module_from_spec(spec)
        spec.loader.exec_module(module)
    query = module.query
    query.function_context = FunctionContext(inspect.Signature(), query.args, EmptyVariableScope())
    return query
