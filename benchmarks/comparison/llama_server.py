"""Starting the llama-server that LLAMA_SERVER names."""

import os
import socket
import subprocess
import time

import httpx2


class LlamaServer:
    """With one unified cache for all its slots."""

    def __init__(self, path, threads, slots, context, *flags):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.address = f"http://127.0.0.1:{port}"
        command = [os.environ["LLAMA_SERVER"], "--model", path, "--host", "127.0.0.1", "--port", port]
        command += ["--threads", threads, "--parallel", slots, "--ctx-size", context, "--kv-unified", *flags]
        self.process = subprocess.Popen(
            map(str, command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while not self._is_ready():
            time.sleep(0.1)

    def _is_ready(self):
        if self.process.poll() is not None:
            raise SystemExit(f"llama-server ended with status {self.process.returncode}")
        try:
            return httpx2.get(f"{self.address}/health", trust_env=False).is_success
        except httpx2.TransportError:
            return False

    def client(self):
        return httpx2.AsyncClient(base_url=self.address, timeout=None, trust_env=False)

    def close(self):
        self.process.terminate()
        self.process.wait()
