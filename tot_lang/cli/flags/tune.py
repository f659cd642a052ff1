"""The command that makes a better tree from labelled rows."""

from tot_lang.cli.flags import shared
from tot_lang.cli.flags.shared import Commands, command, expanded, positive


def add_commands(commands: Commands) -> None:
    summary = "learn from labelled rows, and write a better tree"
    tune = command(commands, "tune", "tune:tune", summary, shared.tree_flags)
    tune.add_argument("data", type=expanded, metavar="DATA", help="CSV, JSON, JSON Lines or Parquet")
    tune.add_argument(
        "-o", "--output", type=expanded, required=True, metavar="NEW", help="a new folder for the tuned tree"
    )
    tune.add_argument(
        "--holdout", type=float, default=0.25, metavar="SHARE", help="rows that only measure (default: 0.25)"
    )
    tune.add_argument("--minutes", type=float, default=20, metavar="M", help="the time limit (default: 20)")
    for add in (shared.named_inputs_flags, shared.seed_flags, *shared.RUNNING, shared.ray_flags):
        add(tune)
    summary = "rows at once (default: 4, or 1 with a seconds budget)"
    tune.add_argument("--concurrency", type=positive, metavar="N", help=summary)
