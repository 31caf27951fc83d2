"""Plumbing for the servers that the benchmark runs on loopback."""

import socket
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

HOST = "127.0.0.1"
PATIENCE = 120
"""Seconds to wait for anything. A call that Sayso holds comes back well within this."""


class Handler(BaseHTTPRequestHandler):
    """An HTTP handler that logs nothing."""

    def body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def reply(self, status: int, content_type: str, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def http_server(handler: type[Handler]) -> Iterator[str]:
    """Serve HTTP from a thread, and yield the URL."""
    with ThreadingHTTPServer((HOST, 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def process(command: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Run a program, and end it with the block."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, encoding="utf-8", **options) as child:
        try:
            yield child
        finally:
            child.terminate()


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def wait_for_port(port: int) -> None:
    """Return once a program that was just started accepts connections."""
    refused = retry_if_exception_type(ConnectionRefusedError)
    retrying = Retrying(retry=refused, wait=wait_fixed(0.05), stop=stop_after_delay(PATIENCE), reraise=True)
    retrying(socket.create_connection, (HOST, port)).close()
