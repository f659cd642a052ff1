"""tot show."""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.console import Console

from tot_lang.cli.drawing import draw
from tot_lang.cli.report import print_json, print_result, result_json
from tot_lang.errors import InputError, quoted
from tot_lang.events import worded
from tot_lang.narration import as_note, fate, judgement, printable
from tot_lang.search.result import Result
from tot_lang.store import find_run, read_tree_of
from tot_lang.tree import Node, Tree


def show(flags: Namespace) -> int:
    folder = find_run(flags.run, Path(flags.runs))
    tree = read_tree_of(folder)
    if flags.node is not None and flags.node not in tree.nodes:
        raise InputError(f"{folder} has no node '{flags.node}'. Ids look like 0.2.1; tot show lists them.")
    result = Result.of(tree, folder) if tree.finished else None
    if flags.json:
        nodes = [tree.nodes[flags.node]] if flags.node else tree.walk()
        print_json({"result": result and result_json(result), "nodes": [_node_json(node) for node in nodes]})
    elif flags.node:
        print(printable("\n".join(_details(tree, tree.nodes[flags.node])), "\n"))
    else:
        _print_tree(tree)
        if result and tree.finished:
            print_result(result, tree.finished.words)
        else:
            command = printable(f"tot resume {quoted(folder)}")
            print(f"The run has not finished. If it was killed, go on with: {command}")
    return 0


def _print_tree(tree: Tree) -> None:
    inputs = ", ".join(f"{name} = {worded(value)}" for name, value in tree.started.inputs.items())
    model = f"on {tree.model}" if tree.usage.calls else "with no model call"
    print(printable(f"{inputs}\n{model}, seed {tree.started.seed}\n", "\n"))
    console = Console(highlight=False, soft_wrap=True)
    for line in draw(tree):
        if console.is_terminal:
            console.print(line)
        else:
            print(line.plain)
    print("".join(f"\n{as_note(notice)}" for notice in tree.notices))


def _node_json(node: Node) -> dict[str, Any]:
    names: tuple[str, ...] = (
        "id",
        "kind",
        "text",
        "thinking",
        "depth",
        "state",
        "stage",
        "score",
        "likelihood",
        "reason",
        "same_as",
    )
    names += ("action", "revises", "visits", "rewards")
    return {name: getattr(node, name) for name in names} | {
        "parent": node.parent.id if node.parent else None,
        "judgements": [asdict(judged) for judged in node.judgements.values()],
    }


def _details(tree: Tree, node: Node) -> list[str]:
    lines = [f"{node.kind} {node.id}: {node.text}", f"{node.stage}: {fate(node)}"]
    if node.thinking:
        lines.append(f"thinking: {node.thinking}")
    if node.state:
        lines.append(f"state: {json.dumps(node.state, ensure_ascii=False)}")
    lines += [f"  {judgement(judged)}" for judged in node.judgements.values()]
    for call in tree.calls.get(node.id, ()):
        lines.append(f"\n── {call.phase}: {call.evaluated} of {call.requested} tokens evaluated ──")
        lines.append(f"{tree.prompt(call)}▌{call.text or ''}")
        ranking = sorted(zip(call.probabilities or (), call.options or (), strict=False), reverse=True)
        lines += [f"  {probability:.3f}  {option}" for probability, option in ranking]
    return lines
