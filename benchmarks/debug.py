"""The debug tree on one-line bugs planted in the example cart, beside the same tree with no model.

    python benchmarks/debug.py examples/buggy_cart/project

The tree runs code that the model writes, with your rights.
"""

import argparse
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from tot_lang import load

TEST = f"{shlex.quote(sys.executable)} -m unittest"
# The example's own bug is mended first. The prompt was tuned on that one, so it is not among these.
MEND = ("subtotal(items) + discount", "subtotal(items) - discount")
BUGS = [
    ("price * count for", "price + count for"),
    ("sum(price", "max(count"),
    (">= 5000", "> 5000"),
    (">= 5000", "<= 5000"),
    ("return 0", "return 1"),
    ("return 500", "return 50"),
    ("amount + shipping(amount)", "amount - shipping(amount)"),
    ("amount + shipping(amount)", "amount"),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("project", type=Path)
    parser.add_argument("--model", help="left out: the default model; random: the control")
    parser.add_argument("--iterations", type=int, default=12)
    flags = parser.parse_args()
    mended = (flags.project / "cart.py").read_text().replace(*MEND)
    original = {line.strip() for line in mended.splitlines()}
    overrides, verified, restored = {"reasoning.search.max_iterations": flags.iterations}, 0, 0
    with load("debug", model=flags.model, allow_exec=True, runs=None, overrides=overrides) as tree:
        for right, wrong in BUGS:
            with tempfile.TemporaryDirectory() as folder:
                project = shutil.copytree(flags.project, Path(folder) / "project")
                (project / "cart.py").write_text(mended.replace(right, wrong, 1))
                result = tree(str(project), test=TEST, seconds=5)
            verified += result.status == "verified"
            fix = result.path[-2] if result.answer else ""
            restored += bool(fix) and fix.strip() in original
            print(f"{wrong:28}{result.status:12}{fix}", flush=True)
    print(f"of {len(BUGS)}: {verified} verified, {restored} with the original line restored")


if __name__ == "__main__":
    main()
