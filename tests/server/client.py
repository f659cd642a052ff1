"""The API as the tests use it, and a model that waits until it is let go."""

import asyncio
import contextlib
import json
import threading
import time

import httpx2

from tests.scripted import Scripted, write_tree
from tests.server.serving import PATIENCE, TOKEN, serving
from tot_lang.events import Entered

SESSIONS = "/api/tot/sessions"


class Client(httpx2.Client):
    def __init__(self, address, token=TOKEN):
        super().__init__(base_url=address, timeout=PATIENCE, trust_env=False, verify=False)
        self.headers["Authorization"] = f"Bearer {token}"

    def create(self, tree="endless", inputs=None, **body):
        """Returns the session's path."""
        inputs = {"arg": "the problem"} if inputs is None else inputs
        reply = self.post(SESSIONS, json={"tree": tree, "inputs": inputs, **body})
        assert reply.status_code == 201, reply.text
        return f"{SESSIONS}/{reply.json()['session_id']}"

    @contextlib.contextmanager
    def watching(self, session, headers=None, **params):
        """Yields the stream's messages, as (name, id, data)."""
        with self.stream("GET", f"{session}/events", params=params, headers=headers) as reply:
            assert reply.status_code == 200
            assert reply.headers["content-type"].startswith("text/event-stream")
            yield _messages(reply.iter_lines())

    def events(self, session, headers=None, **params):
        """Those that are there now, by id."""
        with self.watching(session, headers, follow=False, **params) as messages:
            return {number: data for _, number, data in messages if number}

    def idle(self, session):
        """The session in full, once it has stopped."""
        with self.watching(session) as messages:
            next(data for name, _, data in messages if name == "session" and data["state"] != "running")
        return self.get(session).json()


def _messages(lines):
    fields, deadline = {}, time.monotonic() + PATIENCE
    for line in lines:
        assert time.monotonic() < deadline, "what the test waits for has not come"
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        elif "data" in fields:
            yield fields.get("event"), int(fields.get("id", 0)), json.loads(fields["data"])
            fields = {}


@contextlib.contextmanager
def connected(engine=None, trees=None, **options):
    models = {"default": engine or Scripted()}
    with (
        serving("runs", trees or [endless()], **{"models": models} | options) as address,
        Client(address) as api,
    ):
        yield api


def endless(name="endless", initial="", width=1):
    """A tree that only its cap stops: each expansion gives two thoughts."""
    reasoning = f"""
        world: checks.py:Endless
        search: {{strategy: best_first, width: {width}, branches: 2, max_iterations: null}}
        budget: {{nodes: 100000}}
    """
    checks = """
        from tot_lang import Outcome, World

        class Endless(World):
            def start(self, **inputs):
                return ()

            def step(self, state, move):
                return (*state, move)

            def judge(self, state):
                return Outcome.open()
    """
    return write_tree(name, initial, reasoning, checks=checks)


def nodes_of(detail):
    return {node["id"]: node for node in detail["nodes"]}


def selections(events):
    return sum(
        len(one["nodes"]) for one in events if one["type"] == Entered.type and one["phase"] == "select"
    )


def cause(reply, status):
    assert reply.status_code == status, reply.text
    return reply.json()["detail"]


class Held(Scripted):
    def __init__(self, **script):
        super().__init__(**script)
        self.asked = threading.Event()
        self.free = threading.Event()

    async def generate(self, query):
        self.asked.set()
        while not self.free.is_set():
            await asyncio.sleep(0.01)
        return await super().generate(query)
