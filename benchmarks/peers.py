"""Our engine beside llama-server, llama_cpp.Llama, Guidance and Outlines, on the same GGUF and threads.

Every setting runs once. Then we and the fastest peer take turns for the other trials.
LLAMA_SERVER names a llama-server built natively from the same llama.cpp; see docs/performance.md.
--quick runs far smaller workloads once. They have less to share, so the targets do not apply.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys

from comparison import report
from comparison.engines import PEERS, Guidance, Server
from comparison.trial import OURS, trial
from comparison.workloads import NEED_RANKING, OURS_ALONE, SHARED

from tot_lang.engines.llamacpp.cores import physical_cores
from tot_lang.engines.llamacpp.model_files import locate_model
from tot_lang.engines.registry import DEFAULT_MODEL
from tot_lang.errors import TotError


def obstacle(name, workload):
    kind = PEERS[name][0]
    if workload in NEED_RANKING and kind.cannot_rank:
        return kind.cannot_rank
    if kind is Server and not os.environ.get("LLAMA_SERVER"):
        return "LLAMA_SERVER names no native build"
    if kind is Guidance and not importlib.util.find_spec("guidance"):
        return "it is not installed"
    return None


class Comparison:
    def __init__(self, options, path):
        self.options, self.path = options, path
        self.trials, self.not_run = {}, {}

    def run(self, workload):
        ours = [workload, *(OURS_ALONE if workload == "sampled" else ())]
        for one in ours:
            self._try(OURS, one)
        for name, (_, _, applies_to) in PEERS.items():
            if name.split(",")[0] in self.options.peers and workload in (applies_to or SHARED):
                if reason := obstacle(name, workload):
                    self.not_run.setdefault(workload, {})[name] = reason
                else:
                    self._try(name, workload)
        for _ in range(0 if self.options.quick else self.options.trials - 1):
            for one in ours:
                self._try(OURS, one)
            # The fastest is found anew, in case its first trial was lucky.
            peers = {
                name: report.summary(done) for name, done in self.trials[workload].items() if name != OURS
            }
            if peers:
                self._try(min(peers, key=lambda name: peers[name]["seconds"]), workload)

    def _try(self, name, workload):
        command = [sys.executable, __file__, "--alone", name, workload, "--model", str(self.path)]
        command += ["--threads", str(self.options.threads), *(["--quick"] if self.options.quick else [])]
        done = subprocess.run(command, capture_output=True, text=True)
        if not done.returncode:
            result = json.loads(done.stdout.splitlines()[-1])
            self.trials.setdefault(workload, {}).setdefault(name, []).append(result)
            print(f"{workload} on {name}: {result['seconds']:.1f} s", file=sys.stderr)
        elif name == OURS:
            raise SystemExit(done.stderr)
        else:
            reason = done.stderr.strip().rpartition("\n")[2] or f"it ended with status {done.returncode}"
            self.not_run.setdefault(workload, {})[name] = reason

    def result(self):
        runs = {
            workload: {name: report.summary(done) for name, done in trials.items()}
            for workload, trials in self.trials.items()
        }
        head = {key: getattr(self.options, key) for key in ("model", "threads", "quick")}
        return head | report.figures(runs) | {"runs": runs, "not_run": self.not_run}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    names = list(dict.fromkeys(name.split(",")[0] for name in PEERS))
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--threads", type=int, default=physical_cores())
    parser.add_argument("--peers", nargs="*", choices=names, default=names)
    parser.add_argument("--workloads", nargs="+", choices=list(SHARED), default=list(SHARED))
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--plot", metavar="FILE", help="also draw a chart, with matplotlib")
    parser.add_argument("--alone", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.plot and not importlib.util.find_spec("matplotlib"):
        parser.error("--plot needs matplotlib: pip install matplotlib")
    try:
        path = locate_model(options.model)
    except TotError as error:
        parser.exit(error.exit_status, f"{error}\n")
    if options.alone:
        print(json.dumps(trial(*options.alone, path, options.threads, options.quick)))
        return
    comparison = Comparison(options, path)
    for workload in options.workloads:
        comparison.run(workload)
    result = comparison.result()
    print(json.dumps(result, indent=2) if options.json else "\n".join(report.table(result)))
    if options.plot:
        report.plot(result, options.plot)


if __name__ == "__main__":
    main()
