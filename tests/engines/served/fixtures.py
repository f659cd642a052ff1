"""Served engines for the contract suite, which imports these fixtures and adds SERVED to its list."""

import os
from contextlib import ExitStack

import pytest

from tests.engines.served import protocols, servers
from tests.engines.served.mock_server import MockServer
from tests.engines.served.stand_ins import StandIns


@pytest.fixture(scope="module")
def held():
    with ExitStack() as stack:
        yield stack


def _folder(fixture):
    return fixture("tmp_path_factory").mktemp("served")


def _llama_server(fixture):
    started = servers.llama_server(fixture("small_model"), _folder(fixture))
    return f"llama-server:{fixture('held').enter_context(started)[0]}"


def _ollama(fixture):
    started = servers.ollama(fixture("small_model"), _folder(fixture))
    return f"ollama:small@{fixture('held').enter_context(started)}"


def _mock(protocol):
    def model(fixture):
        server = MockServer(protocol())
        fixture("held").callback(server.stop)
        return server.model

    return model


def _stand_in(name):
    def model(fixture):
        patch = fixture("held").enter_context(pytest.MonkeyPatch.context())
        patch.setenv("PATH", str(StandIns(_folder(fixture)).folder), prepend=os.pathsep)
        return f"{name}:toy"

    return model


def _profile(fixture):
    path = _folder(fixture) / "profile.yaml"
    path.write_text(f"version: 1\ndefault: {_mock(protocols.Vllm)(fixture)}\nroles: {{plan: random}}\n")
    return f"profile:{path}"


SERVED = [
    pytest.param(_llama_server, id="llama-server", marks=pytest.mark.model),
    pytest.param(_ollama, id="ollama", marks=pytest.mark.model),
    *(pytest.param(_mock(protocol), id=f"{protocol.provider}-mock") for protocol in protocols.PROTOCOLS),
    *(pytest.param(_stand_in(name), id=f"{name}-stand-in") for name in ("claude", "codex")),
    pytest.param(_profile, id="profile"),
]
