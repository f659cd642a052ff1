"""The commands that make a run, and read one."""

import argparse

from tot_lang.cli.flags import shared
from tot_lang.cli.flags.shared import Commands, command, expanded


def add_commands(commands: Commands) -> None:
    command(
        commands,
        "run",
        "run:run",
        "search for an answer",
        shared.tree_flags,
        shared.inputs_flags,
        shared.seed_flags,
        *shared.RUNNING,
        shared.steering_flags,
        shared.explain_flags,
    )
    command(
        commands,
        "resume",
        "run:resume",
        "go on with a stopped run or eval",
        shared.run_flags,
        *shared.RUNNING,
        shared.explain_flags,
        shared.ray_flags,
    )

    show = command(
        commands,
        "show",
        "show:show",
        "print a run's tree, and why each node lived or died",
        shared.run_flags,
        shared.runs_flags,
        shared.json_flags,
    )
    show.add_argument("--node", metavar="ID", help="one node in full, with its judgements and prompts")

    export = command(
        commands,
        "export",
        "export:export",
        "write runs as fine-tuning rows, or one as a diagram",
        shared.runs_flags,
    )
    export.add_argument(
        "run", nargs="+", type=expanded, metavar="RUN", help="runs or evals: folders, names, or 'last'"
    )
    export.add_argument(
        "--format",
        choices=["chat", "steps", "pairs", "dot", "mermaid"],
        default="chat",
        help="the first three are JSON Lines (default: chat)",
    )
    export.add_argument(
        "--verified",
        action="store_true",
        help="only answers that code verified (default: also those graded right, or accepted into a memory)",
    )
    export.add_argument(
        "--memory",
        type=expanded,
        metavar="FILE",
        help="the memory whose accepted answers count as right (default: the run's own)",
    )
    export.add_argument(
        "-o", "--output", type=expanded, metavar="FILE", help="write to this file, not to stdout"
    )

    _viewing(
        command(
            commands,
            "view",
            "view:view",
            "write a run as one page that works offline",
            shared.runs_flags,
            shared.quiet_flags,
        )
    )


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
    shared.model_flags(parser)
