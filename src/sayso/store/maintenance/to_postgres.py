"""Moves a home's store from SQLite to PostgreSQL.

The copy is one transaction, and the file goes only after that. Run again, it finishes what was begun.
"""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, inspect

from sayso.errors import InputError, StoreError
from sayso.home import SERVER_VARIABLE, Home
from sayso.store import ledger
from sayso.store.db import tables
from sayso.store.db.database import upgrade
from sayso.store.ledger import checkpoints, signer
from sayso.store.ledger.chain import Chain, Progress
from sayso.store.ledger.checkpoints import Checkpoint
from sayso.store.maintenance import backups
from sayso.store.maintenance.backups import ExclusiveFile, open_exclusively
from sayso.store.store import Store, database_of


class Moved(NamedTuple):
    """The outcome of a move."""

    entries: int
    to: str
    key_source: str
    backup: Path
    """A backup of the store as it was."""


def move(home: Home, progress: Progress | None = None) -> Moved:
    if not home.server:
        raise InputError(
            f"Set {SERVER_VARIABLE} to the empty PostgreSQL database that the store should go to."
        )
    source = Home(home.path)
    if not source.database.exists():
        why = "It has been moved already" if home.checkpoint.exists() else "Check SAYSO_HOME"
        raise InputError(f"There is no store at {source.database}. {why}.")
    with closing(database_of(home)) as target:
        with target.read():  # a wrong URL is reported before the long part
            pass
        checkpoint, key_source = _verified(source, progress)
        with open_exclusively(source.database) as live:
            if checkpoints.read(source.checkpoint) != checkpoint or _last_seq(live) != checkpoint.seq:
                raise StoreError("Sayso was at work on this home just now. Try again. Nothing was changed.")
            with target.write() as connection:
                if not (present := inspect(connection).get_table_names()):
                    _copy(live, connection, checkpoint)
                elif not _holds(connection, present, checkpoint):
                    raise StoreError(
                        f"{target.name} is not empty. Make a new database for the store. Nothing was changed."
                    )
            backup = backups.set_aside(source, live.copy_to, "moved")
            checkpoints.write(home.checkpoint, checkpoint)
    for file in (source.database, source.checkpoint):
        file.unlink()
    return Moved(checkpoint.seq, target.name, key_source, backup)


def _verified(source: Home, progress: Progress | None) -> tuple[Checkpoint, str]:
    """Verify the ledger, after opening the store has updated it. Returns its checkpoint and key source."""
    with closing(Store(source)) as store, store.database.read() as connection:
        checkpoint = checkpoints.read(source.checkpoint)
        chain = Chain(marks=[checkpoint]).take_stored(connection, progress)
    if broken := chain.against(checkpoint, store.cipher.public_key):
        raise StoreError(
            f"The ledger is broken at entry {broken.seq}, and was not moved. Run `sayso audit verify`."
        )
    assert checkpoint
    return checkpoint, store.key.source


def _last_seq(live: ExclusiveFile) -> int:
    return int(live.connection.execute("SELECT max(seq) FROM ledger").fetchone()[0])


def _copy(live: ExclusiveFile, connection: Connection, checkpoint: Checkpoint) -> None:
    from sayso.store.db import postgres

    upgrade(connection)
    for table in tables.metadata.sorted_tables:
        columns = ", ".join(f'"{column.name}"' for column in table.columns)
        rows = live.connection.execute(f'SELECT {columns} FROM "{table.name}"')
        postgres.copy_in(connection, f'"{table.name}" ({columns})', rows)
    postgres.follow_copied_rows(connection)
    signer.share(connection, checkpoint)


def _holds(connection: Connection, present: list[str], checkpoint: Checkpoint) -> bool:
    """Whether an interrupted run has already put this very ledger there."""
    ours = set(tables.metadata.tables) <= set(present)
    return ours and ledger.hash_at(connection, checkpoint.seq) == checkpoint.head
