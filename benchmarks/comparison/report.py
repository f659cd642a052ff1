"""The comparison's ratios, table and plot."""

from statistics import median

from comparison.trial import OURS
from comparison.workloads import SHARED

# Each ratio: the workload that the peers run, and the one that we run.
RATIOS = {
    "engine_ratio": ("sampled", "sampled"),
    "product_ratio": ("sampled", "compiled"),
    "gated_ratio": ("sampled", "gated"),
    "ranking_ratio": ("ranking", "ranking"),
    "mcts_ratio": ("mcts", "mcts"),
    "problems_ratio": ("problems", "problems"),
}
AT_LEAST = {"engine_ratio": 2.0, "product_ratio": 3.0, "ranking_ratio": 5.0}
STRONGEST = {"llama-server", "Llama"}  # Without both, a ratio is not held to its target.
AT_MOST = {"over_limit": 1.1, "outside_decode": 0.1}


def summary(trials):
    times = [trial["seconds"] for trial in trials]
    peaks = [trial["peak_gb"] for trial in trials if trial["peak_gb"]]
    return {
        "seconds": median(times),
        "spread": [min(times), max(times)],
        "tokens_evaluated": round(median(trial["tokens_evaluated"] for trial in trials)),
        "calls": round(median(trial["calls"] for trial in trials)),
        "peak_gb": max(peaks, default=None),
        "trials": trials,
    }


def figures(runs):
    found = {}
    for key, (theirs, ours) in RATIOS.items():
        peers = [run["seconds"] for name, run in runs.get(theirs, {}).items() if name != OURS]
        if peers and OURS in runs.get(ours, {}):
            found[key] = min(peers) / runs[ours][OURS]["seconds"]
    if run := runs.get("sampled", {}).get(OURS):
        found["over_limit"] = median(trial["seconds"] / trial["limit"]["seconds"] for trial in run["trials"])
        found["outside_decode"] = median(trial["outside_decode"] for trial in run["trials"])
    return found


def table(report):
    yield f"{report['model']}, {report['threads']} threads"
    for workload, runs in report["runs"].items():
        yield f"\n{workload:<42}seconds        spread  trials  x ours  calls   tokens  peak GB"
        for name, run in sorted(runs.items(), key=lambda item: item[1]["seconds"]):
            spread = "{:.1f}-{:.1f}".format(*run["spread"])
            ratio = run["seconds"] / runs[OURS]["seconds"]
            yield (
                f"  {name:<40}{run['seconds']:>7.1f}{spread:>14}{len(run['trials']):>8}{ratio:>8.2f}"
                f"{run['calls']:>7}{run['tokens_evaluated']:>9,}{run['peak_gb'] or float('nan'):>9.2f}"
            )
        for name, reason in report["not_run"].get(workload, {}).items():
            yield f"  {name}: not run: {reason}"
    yield ""
    for key in (key for key in [*RATIOS, *AT_MOST] if key in report):
        value, line, counts = report[key], f"{key}: {report[key]:.2f}", not report["quick"]
        if key in RATIOS:
            theirs, ours = RATIOS[key]
            peers = {name: run["seconds"] for name, run in report["runs"][theirs].items() if name != OURS}
            line += f" ({theirs} on {min(peers, key=peers.get)}, over our {ours})"
            counts &= {name.split(",")[0] for name in peers} >= STRONGEST
        if key in AT_LEAST and counts:
            line += f", target at least {AT_LEAST[key]}: {'met' if value >= AT_LEAST[key] else 'MISSED'}"
        if key in AT_MOST and counts:
            line += f", target at most {AT_MOST[key]}: {'met' if value <= AT_MOST[key] else 'MISSED'}"
        yield line


def plot(report, path):
    """Each peer at its best setting."""
    from matplotlib.figure import Figure

    panels = {workload: {} for workload in report["runs"] if workload in SHARED}
    for workload, bars in panels.items():
        for name, run in sorted(report["runs"][workload].items(), key=lambda item: item[1]["seconds"]):
            bars.setdefault(name.split(",")[0], run["seconds"])
    if "sampled" in panels:
        compiled = report["runs"]["compiled"][OURS]["seconds"]
        panels["sampled"] = {f"{OURS}, our own prompts": compiled, **panels["sampled"]}
    rows = [len(bars) + 1 for bars in panels.values()]
    figure = Figure(figsize=(7, 0.32 * sum(rows) + 0.6), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=rows)[:, 0]
    for axes, (workload, bars) in zip(grid, panels.items(), strict=True):
        colours = ["#1f6feb" if name.startswith(OURS) else "#9aa4b0" for name in bars]
        axes.bar_label(axes.barh(list(bars), list(bars.values()), color=colours), fmt="%.1f s", padding=3)
        axes.set(xticks=[], xmargin=0.15)
        axes.set_title(workload, loc="left")
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, dpi=100)
