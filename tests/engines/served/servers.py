"""Real servers and mocks, each started on loopback for as long as a `with` block lasts."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import closing, contextmanager

import httpx2
import pytest


def free_port():
    with closing(socket.socket()) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)


@contextmanager
def llama_server(model, folder, port=None):
    """Its address and its process."""
    program = shutil.which("llama-server")
    if program is None:
        reason = "llama-server is not on PATH; .ci/install-servers installs it"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    port = port or free_port()
    command = [program, "-m", model, "--host", "127.0.0.1", "--port", str(port), "-c", "2048"]
    command += ["--threads", "1"]  # Its threads spin while they wait, so on a busy machine more are slower.
    command += ["--flash-attn", "off"]  # With it, probabilities drift with the other slots' work.
    with _running(command, folder, {}, f"http://127.0.0.1:{port}/health") as process:
        yield f"http://127.0.0.1:{port}", process


@contextmanager
def ollama(model, folder, template=None):
    """Its address. It has a home of its own, no cloud, and one model, `small`."""
    program = shutil.which("ollama")
    if program is None:
        pytest.skip("ollama is not on PATH")
    host = f"127.0.0.1:{free_port()}"
    own = {"HOME": str(folder), "USERPROFILE": str(folder), "OLLAMA_MODELS": str(folder / "models")}
    own |= {"OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    (folder / "Modelfile").write_text(f"FROM {model}\n" + (f'TEMPLATE "{template}"\n' if template else ""))
    with _running([program, "serve"], folder, own, f"http://{host}/api/version"):
        create = [program, "create", "small", "-f", "Modelfile"]
        subprocess.run(create, cwd=folder, env=os.environ | own, check=True, capture_output=True, timeout=120)
        yield f"http://{host}"
    shutil.rmtree(folder / "models")


@contextmanager
def _running(command, folder, variables, health):
    log = folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | variables)

    def ready():
        assert process.poll() is None, log.read_text()
        try:
            return httpx2.get(health, trust_env=False).status_code == 200
        except httpx2.HTTPError:
            return False

    try:
        wait_until(ready, 120)
        yield process
    finally:
        process.terminate()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
