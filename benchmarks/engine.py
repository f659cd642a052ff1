"""One sampled tree on our engine, on llama_cpp.Llama and on Outlines' own llama.cpp wrapper.

Each runs in its own process, with the same GGUF and threads; loading the model is not timed.
The tree has a root of about 270 tokens, width 3, 4 branches, depth 3 and thoughts of 20 tokens. Three
yes/no criteria judge each thought, and a review question each selected leaf, inside their own prefix
and suffix. --quick runs a far smaller tree, which has less to share: the targets do not apply to it.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import time
from typing import Literal

from tot_lang.engines.base import EngineSettings
from tot_lang.engines.llamacpp.cores import physical_cores
from tot_lang.engines.llamacpp.model_files import locate_model
from tot_lang.engines.registry import DEFAULT_MODEL
from tot_lang.errors import TotError
from tot_lang.query import Choice, Prompt, Query, Text

ROOT = """Solve each problem one step at a time, with one step on each line.

Problem: A baker makes 48 rolls and packs them in bags of 6. She sells 5 bags. How many bags are left?
Step: The rolls fill 48 / 6 = 8 bags.
Step: After the sale there are 8 - 5 = 3 bags.
Step: So 3 bags are left.

Problem: A tank holds 90 litres. One pipe adds 7 litres a minute and a leak loses 2 litres a minute. \
How long does the empty tank take to fill?
Step: Each minute the tank gains 7 - 2 = 5 litres.
Step: Filling it takes 90 / 5 = 18 minutes.
Step: So it takes 18 minutes.

Problem: Tom reads 9 pages a day. How many does he read in a week?
Step: He reads 63 pages.

Problem: A library has 14 shelves with 25 books on each. It lends out 68 books and gets 23 of them back. \
Then it buys 40 new books. How many books are in the library now?"""
JUDGE_PREFIX = "Read this attempt at a problem, and answer the question about it.\n\n"
CRITERIA = ("Is the arithmetic right?", "Does the last step help?", "Are the numbers from the problem?")
REVIEW_PREFIX = "Decide whether this attempt is finished.\n\n"
REVIEW = "Has the final answer been reached?"
THOUGHT_TOKENS = 20
TEMPERATURE = 0.8
TREES = {"full": {"width": 3, "branches": 4, "depth": 3}, "quick": {"width": 1, "branches": 2, "depth": 2}}
TARGETS = {"llama_ratio": 2.0, "outlines_ratio": 12.0, "outside_decode": 0.1, "peak_gb": 1.5}


class Ours:
    def __init__(self, path, threads):
        from tot_lang.engines.llamacpp.engine import LlamaCppEngine

        self.engine = LlamaCppEngine(path, EngineSettings(threads=threads))

    async def think(self, prompt, seed):
        query = Query(Prompt(prompt), Text(stop=()), THOUGHT_TOKENS, TEMPERATURE, seed)
        return " " + (await self.engine.generate(query)).text

    async def judge(self, prompt):
        return (await self.engine.weigh(Query(Prompt(prompt), Choice(("yes", "no"))))).probabilities[0]


class Llama:
    """One call after another. It keeps what a prompt shares with the one before."""

    def __init__(self, path, threads):
        import llama_cpp

        self.llama = llama_cpp.Llama(
            str(path), n_ctx=1024, n_threads=threads, n_threads_batch=threads, flash_attn=True, verbose=False
        )
        self.verdicts = {self.llama.tokenize(word, add_bos=False)[0]: 100.0 for word in (b" yes", b" no")}

    async def think(self, prompt, seed):
        reply = self.llama(prompt, max_tokens=THOUGHT_TOKENS, temperature=TEMPERATURE, seed=seed)
        return reply["choices"][0]["text"]

    async def judge(self, prompt):
        # Asking it for probabilities would make it compute logits for every token.
        reply = self.llama(prompt, max_tokens=1, temperature=0, logit_bias=self.verdicts)
        return float(reply["choices"][0]["text"] == " yes")


class Outlines:
    def __init__(self, path, threads):
        import outlines

        model = outlines.from_llamacpp(Llama(path, threads).llama, chat_mode=False)
        self.writer = outlines.Generator(model)
        # Its default back end needs numba, without which the constraint is dropped.
        self.chooser = outlines.Generator(model, Literal[" yes", " no"], backend="llguidance")

    async def think(self, prompt, seed):
        return self.writer(prompt, max_tokens=THOUGHT_TOKENS, temperature=TEMPERATURE, seed=seed)

    async def judge(self, prompt):
        verdict = self.chooser(prompt, max_tokens=1, temperature=0)
        if not verdict or not (" yes".startswith(verdict) or " no".startswith(verdict)):
            raise SystemExit(f"Outlines did not hold its constraint, and wrote {verdict!r}")
        return float(verdict.startswith(" y"))


RUNNERS = {"ours": Ours, "llama": Llama, "outlines": Outlines}


async def grow(runner, width, branches, depth):
    def ask(prefix, text, question):
        return runner.judge(f"{prefix}{text}\n\n{question}\nAnswer:")

    leaves = [ROOT]
    for level in range(depth):
        prompts = [f"{leaf}\nStep:" for leaf in leaves for _ in range(branches)]
        thoughts = await asyncio.gather(*(runner.think(p, 100 * level + n) for n, p in enumerate(prompts)))
        texts = [prompt + thought for prompt, thought in zip(prompts, thoughts, strict=True)]
        grades = await asyncio.gather(*(ask(JUDGE_PREFIX, text, q) for text in texts for q in CRITERIA))
        scores = [sum(grades[n : n + len(CRITERIA)]) for n in range(0, len(grades), len(CRITERIA))]
        leaves = [text for _, text in sorted(zip(scores, texts, strict=True), reverse=True)[:width]]
        await asyncio.gather(*(ask(REVIEW_PREFIX, leaf, REVIEW) for leaf in leaves))


def peak_gb():
    if sys.platform == "win32":
        return None
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def measure(name, path, threads, tree):
    """Run the tree in this process, watching llama_decode in the same way for every runner."""
    import llama_cpp

    runner = RUNNERS[name](path, threads)
    decode, calls = llama_cpp.llama_decode, []

    def watched(context, batch):
        start = time.perf_counter()
        status = decode(context, batch)
        calls.append((batch.n_tokens, time.perf_counter() - start))
        return status

    llama_cpp.llama_decode = llama_cpp.llama_cpp.llama_decode = watched
    start = time.perf_counter()
    asyncio.run(grow(runner, **TREES[tree]))
    seconds = time.perf_counter() - start
    return {
        "seconds": seconds,
        "tokens_evaluated": sum(tokens for tokens, _ in calls),
        "batches": len(calls),
        "outside_decode": 1 - sum(spent for _, spent in calls) / seconds,
        "peak_gb": peak_gb(),
    }


def compare(options, path, tree):
    runs = {}
    for name in ["ours", *options.peers]:
        print(f"running {name}...", file=sys.stderr)
        command = [sys.executable, __file__, "--alone", name, "--model", str(path)]
        command += ["--threads", str(options.threads), *(["--quick"] if options.quick else [])]
        runs[name] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    ours = runs["ours"]
    return {
        "model": options.model,
        "threads": options.threads,
        "tree": tree,
        "runs": runs,
        **{f"{name}_ratio": runs[name]["seconds"] / ours["seconds"] for name in options.peers},
        "outside_decode": ours["outside_decode"],
        "peak_gb": ours["peak_gb"],
        "targets": TARGETS if tree == "full" else {},
    }


def show(report):
    print(f"{report['model']}, {report['threads']} threads, {report['tree']} tree")
    print("engine     seconds  x ours  tokens evaluated  outside llama_decode  peak GB")
    for name, run in report["runs"].items():
        ratio = run["seconds"] / report["runs"]["ours"]["seconds"]
        print(
            f"{name:<9}{run['seconds']:>9.1f}{ratio:>8.2f}{run['tokens_evaluated']:>18,}"
            f"{run['outside_decode']:>22.1%}{run['peak_gb'] or float('nan'):>9.2f}"
        )
    for key, target in report["targets"].items():
        if (value := report.get(key)) is not None:
            bound, met = ("at least", value >= target) if "ratio" in key else ("under", value < target)
            print(f"{key}: {value:.2f}, target {bound} {target}: {'met' if met else 'MISSED'}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--threads", type=int, default=physical_cores())
    parser.add_argument("--peers", nargs="*", choices=["llama", "outlines"], default=["llama", "outlines"])
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--alone", choices=list(RUNNERS), help=argparse.SUPPRESS)
    options = parser.parse_args()
    tree = "quick" if options.quick else "full"
    try:
        path = locate_model(options.model)
    except TotError as error:
        parser.exit(error.exit_status, f"{error}\n")
    if options.alone:
        print(json.dumps(measure(options.alone, path, options.threads, tree)))
    elif options.json:
        print(json.dumps(compare(options, path, tree), indent=2))
    else:
        show(compare(options, path, tree))


if __name__ == "__main__":
    main()
