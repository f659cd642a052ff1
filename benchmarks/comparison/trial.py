"""One workload on one engine, in a process of its own. Loading the model is not timed."""

import asyncio
import sys
import time
from contextlib import closing

from comparison import limit, workloads
from comparison.engines import PEERS
from tot_lang.engines.base import EngineSettings
from tot_lang.query import Choice, Prompt, Query

OURS = "tot_lang"


def peak_gb():
    """Of this process, and of its largest child that has ended: a server, or the worker for checks."""
    if sys.platform == "win32":
        return None
    from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage

    peak = getrusage(RUSAGE_SELF).ru_maxrss + getrusage(RUSAGE_CHILDREN).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def open_ours(path, threads):
    from tot_lang.engines.llamacpp.engine import LlamaCppEngine

    return LlamaCppEngine(path, EngineSettings(threads=threads))


def measure(engine, work):
    batches = limit.watch_decoding()
    asyncio.run(engine.weigh(Query(Prompt("Ready?"), Choice(("yes", "no")))))  # It pages the weights in.
    batches.clear()
    before, start = getattr(engine, "evaluated", None), time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    if before is not None:
        return {"seconds": seconds, "tokens_evaluated": engine.evaluated - before}
    return {
        "seconds": seconds,
        "tokens_evaluated": sum(tokens for tokens, _ in batches),
        "outside_decode": 1 - sum(spent for _, spent in batches) / seconds,
    }


def trial(name, workload, path, threads, quick):
    if name == OURS:
        engine = open_ours(path, threads)
    else:
        kind, settings, _ = PEERS[name]
        engine = kind(path, threads, workload in workloads.NEED_RANKING, **settings)
    recording = limit.Recording(engine)
    work = (workloads.SHARED | workloads.OURS_ALONE)[workload]
    with closing(engine):
        result = measure(engine, lambda: work(recording, quick))
    result["characters_written"] = sum(len(reply or "") for _, reply, _ in recording.calls)
    result |= {"calls": len(recording.calls), "peak_gb": peak_gb()}
    if (name, workload) == (OURS, "sampled"):
        result["limit"] = limit.limit(path, threads, recording.calls)
    return result
