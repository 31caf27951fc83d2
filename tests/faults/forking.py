"""Starts real `sayso` processes cheaply, by forking one that has done the imports."""

import gc
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path


class Forker(ExitStack):
    def __init__(self, log):
        super().__init__()
        self._control, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        with theirs, log.open("ab") as stderr:
            command = [sys.executable, "-m", __name__]
            process = subprocess.Popen(
                command, stdin=theirs, stdout=theirs, stderr=stderr, cwd=Path(__file__).parents[2]
            )
        self.enter_context(self._control)
        self.enter_context(process)
        self.callback(process.kill)

    def start(self, *words):
        """The id of a new process, and a socket that is its standard input and output."""
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._control, [json.dumps(words).encode()], [theirs.fileno()])
        # The forker never waits for a child, so no other process can come to have this id.
        pid = int(self._control.recv(32))
        self.callback(os.kill, pid, signal.SIGKILL)
        return pid, self.enter_context(ours)


def _warm_up():
    """One call in a home of its own loads and compiles what Sayso otherwise does on first use."""
    import sayso.doors.mcp.server  # noqa: F401
    from tests.bench import Bench

    with tempfile.TemporaryDirectory() as folder, Bench(Path(folder)) as bench:
        bench.read("a", "ann@example.org")
    if os.environ.get("SAYSO_DATABASE_URL"):
        import sayso.store.db.postgres  # noqa: F401
    gc.freeze()


if __name__ == "__main__":
    from sayso.cli import main

    _warm_up()
    control = socket.socket(fileno=os.dup(0))
    while True:
        words, (wire,), *_ = socket.recv_fds(control, 4096, 1)
        if not (child := os.fork()):
            control.close()
            for standard in (0, 1):
                os.dup2(wire, standard)
            sys.argv[1:] = json.loads(words)
            sys.exit(main())
        os.close(wire)
        control.send(str(child).encode())
