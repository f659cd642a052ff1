"""Every command and flag."""

import argparse
import contextlib
import os
from typing import Any

from tot_lang.errors import InputError


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version

        print(f"tot {version('tot_lang')}")
        parser.exit()


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, not '{text}'")
    return int(text)


def expanded(path: str) -> str:
    """Windows leaves ~ to the program, and so does any shell after an equals sign."""
    return os.path.expanduser(path)  # noqa: PTH111 (Path's raises on an unknown user)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tot",
        description="Tree-of-thoughts search, declared in YAML and checked by code.",
        epilog="Exit status: 0 an answer, 1 no answer, 2 a bad tree or input, 3 the model failed.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: str, summary: str, *groups: Any) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(handler=handler)
        for add in groups:
            add(sub)
        return sub

    running = (_model, _set, _runs, _json, _quiet)
    command("run", "run:run", "search for an answer", _tree, _inputs, _seed, *running, _steering, _explain)
    command("resume", "run:resume", "go on with a stopped run or eval", _run, *running, _explain, _ray)

    show = command(
        "show", "show:show", "print a run's tree, and why each node lived or died", _run, _runs, _json
    )
    show.add_argument("--node", metavar="ID", help="one node in full, with its judgements and prompts")

    check = command("check", "trees:check", "report a tree's mistakes and its cost", _tree, _set, _json)
    check.add_argument(
        "--model", metavar="M", help="also say what this model does natively; it is not loaded"
    )
    _runtime(check)

    compile_ = command(
        "compile", "trees:compile_", "show the exact prompts and constraints", _tree, _inputs, _set
    )
    compile_.add_argument("--target", choices=["outlines", "lmql"], help="write source for this library")
    compile_.add_argument(
        "-o", "--output", type=expanded, metavar="DIR", help="write the source under DIR/TREE/"
    )

    new = command("new", "trees:new", "start a tree from a working one")
    new.add_argument("name", type=expanded, metavar="NAME", help="the folder to create")
    command("list", "trees:list_", "list the shipped trees, the strategies and the physics skills", _json)
    schema = command("schema", "trees:schema", "print the JSON Schema of a tree's file, for editors")
    schema.add_argument("section", nargs="?", choices=["initial", "reasoning", "answer"])

    evaluate = command("eval", "evaluate:evaluate", "measure a tree on a data set", _tree)
    evaluate.add_argument(
        "data", type=expanded, metavar="DATA", help="CSV, JSON Lines, or a published benchmark file"
    )
    evaluate.add_argument("--limit", type=positive, metavar="N", help="run only N problems")
    evaluate.add_argument("--start", type=positive, default=1, metavar="N", help="begin at problem N, from 1")
    evaluate.add_argument(
        "--baselines", action="store_true", help="also run one chain, a vote at equal tokens, and no model"
    )
    for add in (_named_inputs, _seed, *running, _steering, _concurrency, _ray):
        add(evaluate)

    on_trials = (_run, _trials, _seed, *running, _concurrency, _ray)
    resample = command(
        "resample", "study:trials", "search again from a run's nodes, or an eval's", *on_trials
    )
    resample.set_defaults(kind="resample")
    resample.add_argument(
        "--threshold",
        action="append",
        default=[],
        metavar="NAME=X",
        help="a category's bound, as in viable=0.9",
    )
    ablate = command("ablate", "study:trials", "measure what is lost without a branch", *on_trials)
    ablate.set_defaults(kind="ablate")
    ablate.add_argument("--replace", metavar="TEXT", help="put this thought in the place of --node")
    report = command("report", "study:report", "write a study's tables and page again", _run, _runs)
    report.add_argument(
        "-o", "--output", type=expanded, metavar="DIR", help="where to (default: report, in its folder)"
    )

    export = command("export", "export:export", "write runs as fine-tuning rows, or one as a diagram", _runs)
    export.add_argument(
        "run", nargs="+", type=expanded, metavar="RUN", help="a run's folder or name, or 'last'"
    )
    export.add_argument(
        "--format",
        choices=["chat", "steps", "pairs", "dot", "mermaid"],
        default="chat",
        help="the first three are JSON Lines (default: chat)",
    )
    export.add_argument("--verified", action="store_true", help="count only answers that code has proved")
    export.add_argument(
        "-o", "--output", type=expanded, metavar="FILE", help="write to this file, not to stdout"
    )

    _viewing(command("view", "view:view", "write a run as one page that works offline", _runs, _quiet))
    _serving(command("serve", "serve:serve", "serve the explorer, and an API for live searches", _runs))
    _memory_commands(commands.add_parser("memory", help="list, clear or add to the memory of earlier runs"))
    return parser


def _viewing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "run", type=expanded, metavar="RUN", help="a run's folder or name, 'last', or a tree's JSON file"
    )
    parser.add_argument(
        "-o", "--output", type=expanded, metavar="FILE", help="where to write it (default: tree.html)"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the tree's JSON form instead")
    form.add_argument("--plain", action="store_true", help="run one plain chain, to show beside the tree")
    form.add_argument("--beside", metavar="RUN", help="show this run's answer beside the tree")
    _model(parser)


def _serving(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trees", nargs="*", metavar="TREE", help="trees to offer (default: the shipped ones)")
    parser.add_argument("--host", default="127.0.0.1", help="any but a loopback address needs TOT_TOKEN")
    parser.add_argument("--port", type=int, default=8024, metavar="N", help="0 is any free (default: 8024)")
    _engine(parser)
    parser.add_argument(
        "--profile", action="append", default=[], metavar="NAME=MODEL", help="offer a model under this name"
    )
    for name, default, what in (
        ("expansions", 64, "for each search"),
        ("concurrent", 16, "searches at once"),
    ):
        summary = f"{what} (default: {default})"
        parser.add_argument(f"--max-{name}", type=positive, default=default, metavar="N", help=summary)


def _memory_commands(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, handler, summary, groups in (
        ("list", "list_", "show what is kept", (_only_tree, _json)),
        ("clear", "clear", "remove what is kept", (_only_tree,)),
        ("accept", "accept", "keep a run's answer, though no code has proved it", (_run, _runs)),
    ):
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(handler=f"memory:{handler}")
        sub.add_argument("--memory", metavar="FILE", help="the SQLite file (default: memory.sqlite)")
        for add in groups:
            add(sub)


def _depths(text: str) -> list[int]:
    return [positive(part.strip()) for part in text.split(",")]


def _temperatures(text: str) -> list[float]:
    with contextlib.suppress(ValueError):
        values = list(dict.fromkeys(map(float, text.split(","))))
        if all(0 <= value <= 100 for value in values):
            return values
    raise argparse.ArgumentTypeError(f"expected numbers from 0 to 100, such as 0,0.2, not '{text}'")


def _trials(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--trials", type=positive, default=10, metavar="N", help="for each node and temperature (default: 10)"
    )
    add("--temperatures", type=_temperatures, default=[0.8], metavar="T,T", help="(default: 0.8)")
    add("--depths", type=_depths, default=[1, 2], metavar="N,N", help="of the nodes (default: 1,2)")
    add("--per-problem", type=positive, default=8, metavar="N", help="at most this many nodes (default: 8)")
    add("--select", choices=["spread", "best"], default="spread", help="over branch ranks, or the best paths")
    add("--dead", action="store_true", help="also take nodes that were pruned")
    add("--node", action="append", default=[], metavar="ID", help="this node of one run; may be repeated")
    add("--limit", type=positive, metavar="N", help="only an eval's first N problems")
    add("--setting", type=positive, metavar="N", help="which setting of an eval that swept several")
    add("--answer", metavar="TEXT", help="the right answer to one run's problem, where no code proves it")
    add("--keep-runs", action="store_true", help="write each trial's log")


def _concurrency(parser: argparse.ArgumentParser) -> None:
    summary = "problems at once (default: 8, or 1 with a seconds budget)"
    parser.add_argument("--concurrency", type=positive, metavar="N", help=summary)


def _ray(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ray", metavar="ADDRESS", help="spread the problems over this Ray cluster")


def _only_tree(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tree", metavar="NAME", help="only this tree's entries")


def _steering(parser: argparse.ArgumentParser) -> None:
    form = 'as {"name": "text"} or @FILE'
    parser.add_argument("--inject", metavar="JSON", help=f"thoughts that guide the model, {form}")
    parser.add_argument("--conditions", metavar="JSON", help=f"conditions, also put to each answer, {form}")
    parser.add_argument("--memory", metavar="FILE", help="recall examples from this file, and add to it")


def _tree(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tree", metavar="TREE", help="a shipped tree's name, a folder, or one YAML file")


def _run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=expanded, metavar="RUN", help="a run's folder or name, or 'last'")


def _inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "first_input", nargs="?", metavar="INPUT", help="the tree's first input; - reads stdin"
    )
    _named_inputs(parser)


def _named_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--input",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an input; NAME=@FILE reads a file's text, and @FILE alone a JSON or YAML mapping of inputs",
    )


def _model(parser: argparse.ArgumentParser) -> None:
    _engine(parser)
    parser.add_argument("--allow-exec", action="store_true", help="let a tree run commands; it is no sandbox")


def _engine(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", metavar="M", help="a GGUF path, hf:owner/repo[/file.gguf], provider:name or random"
    )
    _runtime(parser)
    parser.add_argument("--threads", type=positive, metavar="N", help="CPU threads for the model")
    parser.add_argument("--context", type=positive, metavar="N", help="tokens that the model's cache holds")
    parser.add_argument("--gpu-layers", type=int, metavar="N", help="layers to put on the GPU; -1 is all")


def _runtime(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runtime", choices=["outlines", "lmql"], help="what runs the queries on a GGUF")


def _explain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--explain", action="store_true", help="ask the model to explain the answer briefly")


def _seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the same seed gives the same tree")


def _set(parser: argparse.ArgumentParser) -> None:
    example = "change a key, as in reasoning.search.width=8"
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=example)


def _runs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--runs", type=expanded, default="runs", metavar="DIR", help="where runs are kept (default: runs)"
    )


def _json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def _quiet(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")


def pair(text: str, flag: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise InputError(f"{flag} takes NAME=VALUE, not '{text}'")
    return name.strip(), value
