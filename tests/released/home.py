"""A Sayso home in a temporary folder, reached only in the ways that a user has."""

import io
import json
import os
import re
import runpy
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import httpx

HERE = Path(__file__).parent
SAYSO = [sys.executable, "-m", "sayso"]
_SERVICES = "GEOCODING FORECAST AIR_QUALITY NWS USGS VPIC NHTSA OPENFDA FEMA WIKIPEDIA"
_FOLDERS = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
_NOT_INHERITED = (
    "SAYSO_",
    "CONSENTGRAPH_",
    "ANTHROPIC_",
    "CLAUDE_",
    "CODEX_",
    "DISPLAY",
    "WAYLAND_",
    "DBUS_",
)


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


class Home(ExitStack):
    """Points this process and its children at a home in `folder`, until it is closed."""

    def __init__(self, folder, master_key):
        super().__init__()
        self.folder, self.path, self.journal = folder, folder / "home", folder / "arrivals.jsonl"
        (folder / "user").mkdir(parents=True)
        self.journal.touch()
        # Every outside service is a port of ours on which nothing listens.
        closed = self.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        self.nowhere = f"http://127.0.0.1:{closed.getsockname()[1]}"
        services = ["ANTHROPIC_BASE_URL", *(f"SAYSO_URL_{name}" for name in _SERVICES.split())]
        environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)},
            **dict.fromkeys(services, self.nowhere),
            **dict.fromkeys(_FOLDERS, str(folder / "user")),
            "SAYSO_HOME": str(self.path),
            "SAYSO_MASTER_KEY": master_key,
            "SAYSO_STANDALONE": "1",
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            "PIN_PYTHON": sys.executable,
            "PIN_UPSTREAM": str(HERE / "upstream.py"),
            "PIN_JOURNAL": str(self.journal),
        }
        self.enter_context(patch.dict(os.environ, environment, clear=True))

    def unpack(self, release):
        """Put the release's store and policy in this home."""
        self.path.mkdir(mode=0o700)
        with closing(sqlite3.connect(self.path / "sayso.db")) as connection:
            connection.executescript((release / "sayso.sql").read_text(encoding="utf-8"))
        for name in ("checkpoint.json", "policy.yaml"):
            shutil.copy(release / name, self.path)
        with (self.path / "policy.yaml").open("a", encoding="utf-8") as policy:
            policy.write(f"models: {json.dumps(dict.fromkeys(('anthropic', 'openai'), self.nowhere))}\n")

    def run(self, *words, stdin=""):
        """Run `python -m sayso` inside this process, which saves the start-up of some 200 commands."""
        streams = {
            name: io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", write_through=True)
            for name, text in (("stdin", stdin), ("stdout", ""), ("stderr", ""))
        }
        with patch.multiple(sys, argv=["sayso", *map(str, words)], **streams):
            try:
                runpy.run_module("sayso", run_name="__main__")
                code = 0
            except SystemExit as stop:
                code = stop.code or 0
        return Outcome(code, *(streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr")))

    def spawn(self, *words, stdin=""):
        """Run `python -m sayso` as a process of its own."""
        command = [*SAYSO, *map(str, words)]
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", timeout=100)
        return Outcome(done.returncode, done.stdout, done.stderr)

    @contextmanager
    def mcp(self, *words):
        """Start a command that speaks MCP on stdio. Gives a function that makes one request."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen([*SAYSO, *map(str, words)], **pipes) as process:

            def send(**message):
                print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

            def request(method, /, **params):
                send(id=next(numbers), method=method, params=params)
                return next(reply for reply in map(json.loads, process.stdout) if "id" in reply)["result"]

            numbers, client = iter(range(1, 1000)), {"name": "test", "version": "1"}
            request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
            send(method="notifications/initialized")
            yield request

    @contextmanager
    def serve(self):
        """Start `sayso serve`. Gives an HTTP client that holds the owner token."""
        headers = {"authorization": f"Bearer {self.run('token').out.strip()}"}
        command = [*SAYSO, "serve", "--port", "0", "--no-browser"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, **pipes) as process:
            try:
                # The sign-in link comes last, once the server has recorded it and is ready.
                links = (re.search(r"(http://127\.0\.0\.1:\d+)/sign-in", line) for line in process.stdout)
                url = next(filter(None, links))[1]
                with httpx.Client(base_url=url, headers=headers, timeout=100, trust_env=False) as client:
                    yield client
            finally:
                process.terminate()
                process.communicate()

    def arrivals(self):
        """The arguments of each call that reached an upstream."""
        return list(map(json.loads, self.journal.read_text(encoding="utf-8").splitlines()))

    def rows(self, after=0):
        """The ledger as it is stored: `(seq, entry, hash)`."""
        if not (self.path / "sayso.db").exists():
            return []
        with closing(sqlite3.connect(self.path / "sayso.db")) as connection:
            query = "SELECT seq, entry, hash FROM ledger WHERE seq > ? ORDER BY seq"
            return connection.execute(query, (after,)).fetchall()
