"""How quickly `tot serve` answers /health while 16 searches share one embedded model. The target is 100 ms.

Each search has a client on its event stream, and one that ends is replaced. Every request makes a new
connection. Timing starts with the first search, so it includes loading the model.
"""

import argparse
import contextlib
import itertools
import json
import os
import secrets
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPResponse
from typing import Any

from tot_lang.engines.registry import DEFAULT_MODEL

SESSIONS = "/api/tot/sessions"
TARGET_MS = 100
TOKEN = secrets.token_hex(16)


def ask(port: int, method: str, path: str, body: object = None) -> HTTPResponse:
    connection = HTTPConnection("127.0.0.1", port)
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {TOKEN}", "Connection": "close"}
    connection.request(method, path, None if body is None else json.dumps(body), headers)
    reply = connection.getresponse()
    if reply.status >= 300:
        raise RuntimeError(f"{method} {path}: {reply.read().decode()}")
    return reply


def problem(number: int) -> dict[str, Any]:
    if number % 2:
        return {"tree": "game24", "inputs": {"numbers": [1 + number % 13, 5, 11, 13]}, "seed": number}
    question = f"How could a town of {number + 2} thousand people use less water?"
    return {"problem_context": {"problem_statement": question}, "seed": number}


def keep_searching(port: int, first: int, step: int, done: threading.Event) -> Counter[str]:
    seen: Counter[str] = Counter()
    for number in itertools.count(first, step):
        session = json.load(ask(port, "POST", SESSIONS, problem(number)))["session_id"]
        with ask(port, "GET", f"{SESSIONS}/{session}/events") as stream:
            for event in (json.loads(line[6:]) for line in stream if line.startswith(b"data: ")):
                if event.get("error") and not done.is_set():
                    raise RuntimeError(event["error"])
                if "type" in event:
                    seen[event["type"]] += 1
                elif event["state"] != "running":
                    break
        if done.is_set():
            break
    return seen


def measure(server: subprocess.Popen[str], searches: int, seconds: float) -> bool:
    assert server.stdout
    if not (line := server.stdout.readline()):
        sys.exit("the server did not start")
    port, done = int(line.rpartition(":")[2]), threading.Event()
    times, running = [], []
    with ThreadPoolExecutor(searches) as pool:
        clients = [pool.submit(keep_searching, port, first, searches, done) for first in range(searches)]
        try:
            end = time.monotonic() + seconds
            while (began := time.monotonic()) < end:
                running.append(json.load(ask(port, "GET", "/health"))["running"])
                times.append(1000 * (time.monotonic() - began))
                time.sleep(0.05)
        finally:
            done.set()
            time.sleep(1)  # Lets a client that has just made a search reach its stream.
            server.send_signal(signal.SIGINT)
    seen = sum((client.result() for client in clients), Counter[str]())
    print(f"{statistics.mean(running):.1f} searches at work on average; {seen['called']} model calls")
    print(
        f"/health, n = {len(times)}: median {statistics.median(times):.1f} ms, "
        f"99th percentile {statistics.quantiles(times, n=100, method='inclusive')[-1]:.1f} ms, "
        f"slowest {max(times):.1f} ms; {sum(one >= TARGET_MS for one in times)} over {TARGET_MS} ms"
    )
    return max(times) < TARGET_MS and seen["called"] > 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--searches", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=60)
    flags = parser.parse_args()
    with contextlib.ExitStack() as stack:
        command = [sys.executable, "-m", "tot_lang", "serve", "game24", "open_question", "--port", "0"]
        command += ["--model", flags.model, "--max-concurrent", str(flags.searches)]
        command += ["--runs", stack.enter_context(tempfile.TemporaryDirectory())]
        variables = os.environ | {"TOT_TOKEN": TOKEN}
        server = stack.enter_context(
            subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables)
        )
        return 0 if measure(server, flags.searches, flags.seconds) else 1


if __name__ == "__main__":
    sys.exit(main())
