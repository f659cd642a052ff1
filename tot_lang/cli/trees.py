"""The commands that look at trees without running them: check, compile, list, new and schema."""

import itertools
import runpy
import textwrap
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tot_lang.api.compiling import compiled
from tot_lang.api.inspecting import preview_of
from tot_lang.cli import options
from tot_lang.cli.report import print_json
from tot_lang.errors import ConfigError, Diagnostic
from tot_lang.files import write_outputs
from tot_lang.lang.cost import Cost, estimate
from tot_lang.lang.linker import installed
from tot_lang.lang.program import Program
from tot_lang.lang.source import SHIPPED, read_tree, shipped_trees
from tot_lang.lang.spec import TreeSpec
from tot_lang.lang.targets import lmql, outlines, text
from tot_lang.lang.validate import validate
from tot_lang.narration import printable
from tot_lang.search.strategies import STRATEGIES

TARGETS = {"outlines": outlines, "lmql": lmql}


def check(flags: Namespace) -> int:
    try:
        program = compiled(read_tree(flags.tree), options.overrides(flags))
        preview = preview_of(program)
        if flags.runtime == "lmql":
            lmql.check(program)
    except ConfigError as error:
        if not flags.json:
            raise
        print_json({"ok": False, "diagnostics": [_diagnostic_json(found) for found in error.diagnostics]})
        return error.exit_status
    cost = estimate(program, preview)
    notes = []
    if flags.model or flags.runtime or flags.probe:
        from tot_lang.engines.registry import DEFAULT_MODEL, describe_model

        queries = [query for _, tree in preview.walk() for query in tree.queries.values()]
        shapes = {type(query.shape).__name__.lower() for query in queries}
        notes = describe_model(flags.model or DEFAULT_MODEL, shapes, flags.runtime)
    if not flags.json:
        options.warn(program)
        print(printable("\n".join([*_summary(program, cost), *notes]), "\n"), flush=True)
    probed = {}
    if flags.probe:
        from tot_lang.cli.probe import in_words, probe

        findings = probe(flags, chat=program.spec.initial.chat)
        probed["probe"] = asdict(findings)
        if not flags.json:
            print("", *map(printable, in_words(findings)), sep="\n")
    if flags.json:
        diagnostics = [_diagnostic_json(found) for found in program.warnings]
        print_json({"ok": True, "diagnostics": diagnostics, **asdict(cost), "model": notes, **probed})
    return 0


def _diagnostic_json(found: Diagnostic) -> dict[str, object]:
    return asdict(found.place) | {
        "severity": found.severity,
        "message": found.message,
        "suggestion": found.suggestion,
    }


def _summary(program: Program, cost: Cost) -> list[str]:
    inputs = ", ".join(f"{one.name}: {one.type}" for one in program.inputs)
    proves = any(criterion.proves for criterion in program.criteria["validation"])
    bound = (
        "no bound: set max_iterations or a budget"
        if cost.most_calls is None
        else f"at most {cost.most_calls:,}"
    )
    lines = [
        f"{program.name}({inputs}) has no mistakes.",
        "answers:     "
        + (
            "verified by a check"
            if proves
            else "verified if the world proves them"
            if program.can_prove
            else "always unverified"
        ),
        f"model calls: {bound}",
        f"tokens:      about {cost.opening_tokens:,} for the opening (without inputs), then about "
        f"{cost.iteration_evaluated:,} evaluated of {cost.iteration_requested:,} requested an iteration",
    ]
    if (iterations := program.spec.reasoning.search.max_iterations) is not None:
        total = cost.opening_tokens + iterations * cost.iteration_evaluated
        lines.append(f"             about {total:,} evaluated if all {iterations:,} iterations are used")
    for name, tokens in cost.unshared.items():
        lines.append(f"{name}: its prefix comes first, so up to {tokens:,} tokens a call miss the cache")
    return lines


def compile_(flags: Namespace) -> int:
    program = compiled(read_tree(flags.tree), options.overrides(flags))
    has_inputs = flags.first_input is not None or bool(flags.input)
    inputs = options.inputs(flags, program) if has_inputs else None
    preview = preview_of(program, inputs, in_full=bool(flags.output) or flags.target in TARGETS)
    options.warn(program)
    if flags.target == "lmql":
        lmql.check(program)
    if flags.output is None:
        print(printable(TARGETS.get(flags.target, text).write(program.name, preview), "\n\t"), end="")
        return 0
    targets = [TARGETS[flags.target]] if flags.target else TARGETS.values()
    files = {Path(flags.output, program.name, one.FILE): one.write(program.name, preview) for one in targets}
    write_outputs(files, private=has_inputs)
    print(*(printable(str(path)) for path in files), sep="\n")
    return 0


def list_(flags: Namespace) -> int:
    # Only the YAML is read, so that a tree whose extra is not installed is listed too.
    initials = {name: validate(read_tree(SHIPPED / name)).spec.initial for name in shipped_trees()}
    strategies = [*STRATEGIES, *installed("strategies")]
    skills = {
        name: runpy.run_path(str(file))["list_skills"]()
        for name in initials
        if (file := SHIPPED / name / "skills.py").is_file()
    }
    if flags.json:
        trees = [
            {"name": name, "inputs": list(initial.inputs or ["arg"]), "description": initial.description}
            for name, initial in initials.items()
        ]
        described = [
            dict(zip(("field", "name", "summary"), skill, strict=True))
            for listed in skills.values()
            for skill in listed
        ]
        print_json({"trees": trees, "strategies": strategies, "skills": described})
        return 0
    for name, initial in initials.items():
        print(f"{name:<15}{initial.description}\n{'':<15}inputs: {', '.join(initial.inputs or ['arg'])}")
    print(printable(f"\nstrategies: {', '.join(strategies)}", "\n"))
    for tree, listed in skills.items():
        print(f"\nskills of the {tree} tree:")
        for field, members in itertools.groupby(listed, key=lambda skill: skill[0]):
            line = printable(f"{field}: {', '.join(name for _, name, _ in members)}")
            print(textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    "))
    return 0


def schema_of(section: str | None) -> dict[str, object]:
    model: Any = TreeSpec.model_fields[section].annotation if section else TreeSpec
    return dict(model.model_json_schema())


def schema(flags: Namespace) -> int:
    print_json(schema_of(flags.section))
    return 0
