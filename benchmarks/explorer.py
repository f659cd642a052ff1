"""How long the page of a large run takes to open, in the Chromium on PATH, headless and without a GPU.

    python benchmarks/explorer.py [--nodes N] [--repeats N] [--json]

The run is open_question on --model random, so its nodes have prompts and judgements. Each repeat
opens the page in a new browser context. Times end once a frame with the result has been painted.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tot_lang import load
from tot_lang.explorer.page import saved_page

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.explorer.chromium import chromium, find_chromium

PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def write_page(path: Path, nodes: int) -> None:
    events = []
    overrides = {
        "reasoning.search": {"strategy": "mcts", "width": 16, "branches": 4, "max_iterations": None},
        "reasoning.budget": {"nodes": nodes - 1},
    }
    with load("open_question", model="random", runs=None, overrides=overrides, on_event=events.append) as ask:
        ask("Why is the sky blue?")
    path.write_text(saved_page(events), encoding="utf-8")


def measure(browser, path: Path) -> tuple[str, dict[str, float]]:
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    steps = {
        "open": lambda: (page.goto(path.as_uri()), page.wait_for_selector(".card")),
        "unfold all": lambda: page.dispatch_event("#unfold-all", "click"),
        "fit all": lambda: page.dispatch_event("#fit", "click"),
        "search": lambda: page.fill("#find", "a"),
        "one phase back": lambda: page.dispatch_event("#back", "click"),
    }
    seconds, size = {}, ""
    for name, step in steps.items():
        began = time.perf_counter()
        step()
        page.evaluate(PAINTED)
        seconds[name] = time.perf_counter() - began
        size = size or page.text_content("#spent").partition(" · ")[0]
    page.close()
    return size, seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--json", action="store_true")
    flags = parser.parse_args()
    if find_chromium() is None:
        sys.exit("chromium is not on PATH")
    with tempfile.TemporaryDirectory() as folder:
        write_page(path := Path(folder) / "tree.html", flags.nodes)
        with chromium() as browser:
            sizes, trials = zip(*(measure(browser, path) for _ in range(flags.repeats)), strict=True)
        megabytes = round(path.stat().st_size / 1e6, 1)
    seconds = {
        step: {
            "median": round(statistics.median(trial[step] for trial in trials), 2),
            "worst": round(max(trial[step] for trial in trials), 2),
        }
        for step in trials[0]
    }
    if flags.json:
        print(json.dumps({"size": sizes[0], "megabytes": megabytes, "seconds": seconds}, indent=2))
        return
    print(f"{sizes[0]}, {megabytes} MB, {flags.repeats} repeats")
    for step, found in seconds.items():
        print(f"{step}: median {found['median']} s, worst {found['worst']} s")


if __name__ == "__main__":
    main()
