"""A PostgreSQL cluster of the tests' own, on a loopback port."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import psycopg

from sayso.store.db.postgres import Postgres
from sayso.store.db.tables import REVISION, metadata

PASSWORD = "plum-Tree-91"


def programs():
    """The folder of the server's programs, which Debian keeps off the path. None if there is none."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Cluster(ExitStack):
    def __init__(self, *, durable=False):
        super().__init__()
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="sayso-postgres-")))
        self._numbers, self._secret, self._used = count(), secrets.token_hex(8), None
        (self._folder / "password").write_text(self._secret, encoding="utf-8")
        # The server refuses to run as root.
        self._user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "data", "-U", "admin", "--pwfile=password", "-A", "md5", "-E", "UTF8", "-N")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        with (self._folder / "data/postgresql.conf").open("a", encoding="utf-8") as settings:
            settings.write(f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nfsync = {durable}\n")
            settings.write("unix_socket_directories = ''\n")
        self.start()
        self.callback(self.crash)
        self.execute(f"CREATE ROLE sayso LOGIN PASSWORD '{PASSWORD}'")

    def start(self):
        self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log")

    def crash(self):
        """Stop without a checkpoint or a word to the clients."""
        self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate")

    def execute(self, statement):
        url = f"postgresql://admin:{self._secret}@127.0.0.1:{self.port}/postgres"
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(statement)

    def empty_database(self, options=""):
        """Its URL, for a role that owns it and has no other rights."""
        name = f"store{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} OWNER sayso {options}")
        return f"postgresql://sayso:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def database(self):
        """One with empty tables. It is the same each time, since making and dropping files is slow."""
        if not self._used:
            self._used = self.empty_database()
            with closing(Postgres(self._used)) as database:
                database.migrate()
        with psycopg.connect(self._used) as connection:
            connection.execute("".join(f"DELETE FROM {table};" for table in metadata.tables))
            connection.execute("UPDATE alembic_version SET version_num = %s", [REVISION])
        return self._used

    def _run(self, program, *words):
        done = subprocess.run(
            [programs() / program, *words], cwd=self._folder, user=self._user, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


def name_in(url):
    return url.rpartition("/")[2]
