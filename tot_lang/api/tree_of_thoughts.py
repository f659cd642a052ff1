"""A tree as a Python function."""

import copy
import os
import sys
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack

from tot_lang.api import running
from tot_lang.api.blocking import block_on
from tot_lang.api.compiling import compiled
from tot_lang.api.running import Setup
from tot_lang.api.shared import Model, SharedModel, Turns
from tot_lang.concurrency import together
from tot_lang.engines.base import EngineSettings
from tot_lang.errors import InputError
from tot_lang.events import Event
from tot_lang.lang.inputs import bind
from tot_lang.lang.program import Program
from tot_lang.lang.source import Source, from_dicts, read_tree
from tot_lang.narration import Narrator, printable
from tot_lang.search.journal import OnEvent
from tot_lang.search.problem import begin
from tot_lang.search.result import Result
from tot_lang.spelling import suggest
from tot_lang.store import DEFAULT_RUNS, find_run
from tot_lang.user_code.runner import CodeRunner

Section = Mapping[str, Any] | None


class Options(TypedDict, total=False):
    model: Model | SharedModel | None
    """A GGUF path, `hf:owner/repo[:Q4_K_M]`, `provider:name` or `random`."""
    seed: int
    runs: str | os.PathLike[str] | None
    """The folder for run logs, `runs` by default. None writes nothing to disk."""
    on_event: OnEvent | None
    """Called with every Event; it may be async, and may raise Stop."""
    overrides: Mapping[str, Any] | None
    """As with --set: {"reasoning.search.width": 8}."""
    inject: Mapping[str, str] | None
    """Named thoughts that guide generation, beside the tree's own."""
    conditions: Mapping[str, str] | None
    """Named conditions that guide generation and are checked on each answer, beside the tree's own."""
    memory: str | os.PathLike[str] | None
    """An SQLite file of earlier runs, to learn from and add to."""
    max_concurrent: int
    """How many searches run at once; further calls wait their turn."""
    explain: bool
    """Ask the model for one short explanation of the answer."""
    allow_exec: bool
    """Let a tree that declares `executes` run."""
    strict: bool
    """Raise CodeError at the first exception from the tree's own code, in place of a notice."""
    runtime: Literal["outlines", "lmql"] | None
    threads: int | None
    context: int | None
    gpu_layers: int | None


class TreeOfThoughts:
    """A compiled tree. Calls may come from many threads; each grows a new tree, and all share one engine."""

    def __init__(
        self,
        initial: Section = None,
        reasoning: Section = None,
        answer: Section = None,
        max_iterations: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        if max_iterations is not None:
            more = {"reasoning.search.max_iterations": max_iterations}
            options["overrides"] = more | dict(options.get("overrides") or {})
        self._open(from_dicts({"initial": initial, "reasoning": reasoning, "answer": answer}), options)

    def _open(self, source: Source, options: Options) -> None:
        _check(options)
        program = compiled(source, options.get("overrides"))
        program = _steered(program, options.get("inject"), options.get("conditions"), options.get("memory"))
        settings = EngineSettings(options.get("threads"), options.get("context"), options.get("gpu_layers"))
        runs, model = options.get("runs", DEFAULT_RUNS), options.get("model")
        self._turns = Turns(options.get("max_concurrent", 16))
        self._runners: weakref.WeakSet[CodeRunner] = weakref.WeakSet()
        self._setup = Setup(
            program=program,
            model=model
            if isinstance(model, SharedModel)
            else SharedModel(model, settings, options.get("runtime")),
            runner=self._new_runner(program),
            seed=options.get("seed", 0),
            runs=None if runs is None else Path(runs).expanduser(),
            on_event=options.get("on_event"),
            explain=options.get("explain", False),
            allow_exec=options.get("allow_exec") is True,
            strict=options.get("strict", False),
        )

    def _new_runner(self, program: Program) -> CodeRunner:
        self._runners.add(runner := CodeRunner(program.code))
        return runner

    def using(
        self,
        *,
        seed: int | None = None,
        on_event: OnEvent | None = None,
        overrides: Mapping[str, Any] | None = None,
        inject: Mapping[str, str] | None = None,
        conditions: Mapping[str, str] | None = None,
    ) -> Self:
        """The same tree on the same engine, with other settings."""
        setup, variant = self._setup, copy.copy(self)
        program = compiled(setup.program.source, overrides) if overrides else setup.program
        program = _steered(program, inject, conditions)
        variant._setup = replace(
            setup,
            program=program,
            runner=setup.runner if setup.runner.serves(program.code) else self._new_runner(program),
            seed=setup.seed if seed is None else seed,
            on_event=on_event or setup.on_event,
        )
        return variant

    def __call__(self, /, *inputs: object, **named: object) -> Result:
        return block_on(self.acall(*inputs, **named))

    async def acall(self, /, *inputs: object, **named: object) -> Result:
        bound = bind(self._setup.program.inputs, inputs, named)
        async with self._turns.take():
            return await running.start(self._setup, bound)

    def map(self, problems: Iterable[object]) -> list[Result]:
        """Solve many at once, in shared batches. Each is one input, a tuple of inputs, or a dict of them."""
        if isinstance(problems, str):
            raise InputError("map takes a list of problems, not one text")
        self._setup.require_consent(self._setup.program)
        declared, bound = self._setup.program.inputs, []
        for number, problem in enumerate(problems):
            named = problem if isinstance(problem, Mapping) else {}
            inputs = () if named is problem else problem if isinstance(problem, tuple) else (problem,)
            try:
                bound.append(bind(declared, inputs, named))
                # A problem that the tree's code refuses is found before any work is done.
                block_on(begin(self._setup.program, bound[-1]))
            except InputError as error:
                raise InputError(f"problem {number}: {error}") from None
        return block_on(together(self.acall(**inputs) for inputs in bound))

    def resume(self, run: str | os.PathLike[str]) -> Result:
        """Go on with a run of this tree, repeating no finished model call."""
        return block_on(self.aresume(run))

    async def aresume(self, run: str | os.PathLike[str]) -> Result:
        folder = find_run(Path(run), self._setup.runs or DEFAULT_RUNS)
        async with self._turns.take():
            return await running.resume(self._setup, folder)

    def reason(
        self,
        argument: object,
        n_active_leaves: int | None = None,
        n_branches: int | None = None,
        verbose: bool = False,
    ) -> list[Any]:
        """The answers, best first. `verbose` narrates the search on stderr."""
        return block_on(self.async_reason(argument, n_active_leaves, n_branches, verbose))

    async def async_reason(
        self,
        argument: object,
        n_active_leaves: int | None = None,
        n_branches: int | None = None,
        verbose: bool = False,
    ) -> list[Any]:
        sizes = {"reasoning.search.width": n_active_leaves, "reasoning.search.branches": n_branches}
        narrator, own = Narrator(), self._setup.on_event

        def narrate(event: Event) -> object:
            if line := narrator.tell(event):
                print(line, file=sys.stderr)
            return own(event) if own else None

        overrides = {key: size for key, size in sizes.items() if size is not None}
        result = await self.using(overrides=overrides, on_event=narrate if verbose else None).acall(argument)
        if not result.answers:  # A bare list cannot say why it is empty.
            print(printable(f"no answer: {result.evidence}"), file=sys.stderr)
        return result.answers

    def close(self) -> None:
        """Free the model and the workers. A later call loads them again."""
        self._setup.model.close()
        for runner in list(self._runners):
            runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        program = self._setup.program
        inputs = ", ".join(f"{one.name}: {one.type}" for one in program.inputs)
        return f"<TreeOfThoughts {program.name}({inputs}) on {self._setup.model.name}>"


def load(tree: str | os.PathLike[str], **options: Unpack[Options]) -> TreeOfThoughts:
    """Load a shipped tree by name, or a folder or file by path. The model is loaded by the first call."""
    return from_source(read_tree(os.fspath(tree)), **options)


def from_source(source: Source, **options: Unpack[Options]) -> TreeOfThoughts:
    loaded = TreeOfThoughts.__new__(TreeOfThoughts)
    loaded._open(source, options)
    return loaded


def program_of(tree: TreeOfThoughts) -> Program:
    return tree._setup.program


def setup_of(tree: TreeOfThoughts) -> Setup:
    return tree._setup


def altered(tree: TreeOfThoughts, **changes: Any) -> TreeOfThoughts:
    """The same tree with other fields in its Setup, for the layers above this one."""
    variant = copy.copy(tree)
    variant._setup = replace(tree._setup, **changes)
    return variant


def _steered(
    program: Program, inject: object, conditions: object, memory: str | os.PathLike[str] | None = None
) -> Program:
    """These become overrides, so that the run's log holds them and it resumes alike."""
    initial, overrides = program.spec.initial, dict[str, object]()
    for name, notes in (("inject", inject), ("conditions", conditions)):
        if notes is None:
            continue
        if not isinstance(notes, Mapping):
            raise InputError(f'{name} should map names to texts, as in {{"units": "Use metres."}}')
        for key, text in notes.items():
            if not (isinstance(key, str) and isinstance(text, str) and text.strip()):
                raise InputError(f"{name}: {key!r} should name a text, not {text!r:.60}")
        overrides[f"initial.{name}"] = {**getattr(initial, name), **notes}
    if memory is not None:
        own = initial.memory.model_dump() if initial.memory else {}
        if (file := str(Path(memory).expanduser().absolute())) != own.get("file"):
            overrides["initial.memory"] = own | {"file": file}
    return compiled(program.source, overrides) if overrides else program


def _check(options: Mapping[str, Any]) -> None:
    for name in options.keys() - Options.__annotations__.keys():
        raise InputError(f"there is no option '{name}'. {suggest(name, Options.__annotations__)}")
    for name, least in {"max_concurrent": 1, "threads": 1, "context": 1, "gpu_layers": -1}.items():
        value = options.get(name, least)
        if (value is not None or name == "max_concurrent") and not (
            isinstance(value, int) and value >= least
        ):
            raise InputError(f"{name} should be a whole number of at least {least}, not {value!r}")
    if options.get("runtime") not in (None, "outlines", "lmql"):
        raise InputError(f"runtime should be outlines or lmql, not {options['runtime']!r}")
    if not isinstance(options.get("seed", 0), int):
        raise InputError(f"seed should be a whole number, not {options['seed']!r}")
