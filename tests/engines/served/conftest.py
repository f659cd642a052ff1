from dataclasses import replace

import pytest

from tests.engines.served.mock_server import MockServer
from tests.engines.served.protocols import OpenAI
from tot_lang.engines import registry
from tot_lang.engines.served import pacing


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0.005)


@pytest.fixture
def serve():
    """Start a mock of a protocol."""
    servers = []

    def start(protocol=OpenAI, port=0):
        servers.append(MockServer(protocol(), port))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def connect():
    """Open a model, with the options that a profile could give it."""
    engines = []

    def open_one(model, **options):
        spec = replace(registry._resolve(model), **options)
        engines.append(registry._provider(spec.provider).open(spec))
        return engines[-1]

    yield open_one
    for engine in engines:
        engine.close()
