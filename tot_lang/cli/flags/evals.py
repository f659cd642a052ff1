"""The commands that measure a tree on labelled rows."""

from tot_lang.cli.flags import shared
from tot_lang.cli.flags.shared import Commands, command, expanded, positive


def add_commands(commands: Commands) -> None:
    evaluate = command(
        commands, "eval", "evaluate:evaluate", "measure a tree on a data set", shared.tree_flags
    )
    evaluate.add_argument("data", type=expanded, metavar="DATA", help="CSV, JSON, JSON Lines or Parquet")
    evaluate.add_argument("--limit", type=positive, metavar="N", help="run only N problems")
    evaluate.add_argument("--start", type=positive, default=1, metavar="N", help="begin at problem N, from 1")
    evaluate.add_argument(
        "--baselines", action="store_true", help="also run a plain reply, a chain, a vote, and no model"
    )
    evaluate.add_argument(
        "--baseline",
        action="append",
        default=[],
        metavar="ARM",
        help="only this one: plain, chain, vote or random; may be repeated",
    )
    for add in (
        shared.named_inputs_flags,
        shared.seed_flags,
        *shared.RUNNING,
        shared.steering_flags,
        shared.concurrency_flags,
        shared.ray_flags,
    ):
        add(evaluate)
