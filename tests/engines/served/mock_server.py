"""A loopback HTTP server around a mock protocol, with faults on demand."""

import json
import socket
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG, DROP, CUT = "hang", "drop", "cut"


@dataclass
class Answer(Exception):
    """A reply other than a protocol's usual one."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict | None


class MockServer(ThreadingHTTPServer):
    """`faults` are served first, one for each request; `always` after them, if it is set.

    Replies wait `delay` seconds, from the time when `quorum` requests were first in flight together. So a
    client that overlaps its calls is seen to, however slow the machine.
    """

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, protocol, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.protocol = protocol
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.faults, self.always, self.delay = deque(), None, 0.0
        self.quorum, self.quorate = 1, threading.Event()
        self.seen, self.connections = [], []
        self.in_flight = self.most_in_flight = self.hung_up = 0
        self.lock, self.stopped = threading.Lock(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def model(self):
        return f"{self.protocol.provider}:toy@{self.address}"

    def stop(self):
        if not self.stopped.is_set():
            self.stopped.set()
            self.shutdown()
            self.server_close()
            for connection in self.connections:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request, client_address):
        """A client that hangs up is no error here."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connections.append(self.connection)

    def do_POST(self):
        server = self.server
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.path.partition("?")[0], headers, json.loads(content) if content else None)
        is_call = seen.path not in ("/props", "/tokenize", "/apply-template")
        with server.lock:
            server.seen.append(seen)
            fault = server.faults.popleft() if server.faults else server.always
            server.in_flight += is_call
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        try:
            if fault == HANG:
                self.connection.recv(1)
                server.hung_up += 1
            elif is_call:
                if server.most_in_flight < server.quorum:
                    server.quorate.wait(20)
                server.quorate.set()
                server.stopped.wait(server.delay)
            answer = fault or self._answer(seen)
        finally:
            with server.lock:
                server.in_flight -= is_call
        if answer == CUT:
            self.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{"cho')
        if isinstance(answer, Answer):
            self._send(answer)
        else:
            self.close_connection = True

    do_GET = do_POST

    def _answer(self, seen):
        try:
            return Answer(200, self.server.protocol.answer(seen))
        except Answer as answer:
            return answer
        except Exception as error:  # A request that the real server would not take: not retried.
            return Answer(418, {"error": {"message": f"the mock refuses this: {error!r}"}})

    def _send(self, answer):
        content = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(content), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
