"""Keeps the checkpoint file up with the ledger.

The file only ever names an entry that is committed, and is replaced in one step, so a kill at any moment
leaves it behind the ledger and never ahead. It is written under the database's write lock, which orders
any number of processes. A head is signed only if the chain leads to it from the checkpoint before.
Otherwise the break is recorded, and nothing more is signed until the owner accepts it.
"""

import atexit
import json
import logging
import threading
import time
from contextlib import suppress

from sqlalchemy import Connection

from sayso.errors import SaysoError, StoreError
from sayso.home import Home
from sayso.store import ledger
from sayso.store.db.database import Database, drop_setting, get_setting, set_setting
from sayso.store.keys.cipher import Cipher
from sayso.store.ledger import checkpoints
from sayso.store.ledger.chain import (
    BREAK_ACCEPTED,
    BREAK_FOUND,
    BROKEN,
    Break,
    Chain,
    Progress,
    departure,
    is_broken,
)
from sayso.store.ledger.checkpoints import Checkpoint

# Where a ledger's checkpoint is kept: in the home, and for a team in the database too.
#
# The copy in the database lets a new home verify and sign. It is no defence against someone who puts an
# older database back, so each home also keeps the last checkpoint that it has seen, as a witness.

_SHARED = "checkpoint"


class Shelf:
    def __init__(self, home: Home) -> None:
        self.path = home.checkpoint

    def own(self) -> Checkpoint | None:
        """Read this before a snapshot is taken: one that is made after it would seem to be ahead of it."""
        return checkpoints.read(self.path)

    def in_force(self, connection: Connection, own: Checkpoint | None) -> Checkpoint | None:
        """The checkpoint that the ledger must pass through."""
        return own

    def put(self, connection: Connection, checkpoint: Checkpoint) -> None:
        checkpoints.write(self.path, checkpoint)


class SharedShelf(Shelf):
    def in_force(self, connection: Connection, own: Checkpoint | None) -> Checkpoint | None:
        shared = _shared(connection)
        if own is None or own == shared or not own.genuine:
            return shared
        if shared is None or shared.public_key != own.public_key or not shared.genuine:
            return own
        if departure(connection, own):
            return shared if _is_excused(connection, own, shared) else own
        return shared if shared.seq >= own.seq else own

    def put(self, connection: Connection, checkpoint: Checkpoint) -> None:
        share(connection, checkpoint)
        super().put(connection, checkpoint)


def checkpoint_store_of(home: Home) -> Shelf:
    return SharedShelf(home) if home.server else Shelf(home)


def share(connection: Connection, checkpoint: Checkpoint) -> None:
    set_setting(connection, _SHARED, json.dumps(checkpoint.as_json()))


def _shared(connection: Connection) -> Checkpoint | None:
    with suppress(ValueError, RecursionError):
        return checkpoints.from_json(json.loads(get_setting(connection, _SHARED) or ""))
    return None


def _is_excused(connection: Connection, own: Checkpoint, shared: Checkpoint) -> bool:
    """Whether the owner has accepted a break, from any home, since this one last looked."""
    if is_broken(connection):
        return False
    signed = list(ledger.entries(connection, until=shared.seq, mentioning=[BREAK_ACCEPTED]))
    return any(entry.get("event") == BREAK_ACCEPTED and entry["time"] > own.time for entry in signed)


# Keeps the checkpoint file up with the ledger.

log = logging.getLogger(__name__)

DELAY_SECONDS = 0.5
_ATTEMPTS = 5


class Signer:
    def __init__(self, database: Database, shelf: Shelf, cipher: Cipher) -> None:
        self._database, self._shelf, self._cipher = database, shelf, cipher
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self._closed = False
        self._failures = 0
        self._warned: set[str] = set()
        # What this process has witnessed still counts if both files are changed behind its back.
        self._latest: Checkpoint | None = None
        self._written: tuple[int, str] | None = None
        database.on_entries = self._sign_soon
        atexit.register(self.close)

    def begin(self) -> None:
        """Give a ledger its first checkpoint. One that is there already may be a deleted ledger's."""
        with self._database.write() as connection:
            if not self._shelf.path.exists() and not self._kept(connection):
                self._put(connection, ledger.head(connection))

    def sign(self) -> Break | None:
        """Sign the head now, or return the break that forbids it."""
        own, written = self._shelf.own(), self._written
        with self._database.read() as connection:
            kept = self._shelf.in_force(connection, own)
            if kept and self._is_current(connection, kept):
                if kept != own:  # another home has signed it
                    checkpoints.write(self._shelf.path, kept)
                with self._lock:
                    self._latest = kept
                    if self._written == written:
                        self._written = None
                return None
        with self._database.write() as connection:
            checkpoint = self._reference(connection)
            if fault := self._fault(connection, checkpoint):
                self._record(connection, fault)
            elif checkpoint and (head := ledger.head(connection))[0] > checkpoint.seq:
                self._put(connection, head)
            return fault

    def try_to_sign(self) -> None:
        """Entries are safe in the database either way, so trouble here is told and stops nothing."""
        try:
            if fault := self.sign():
                self._warn(
                    f"The ledger is broken at entry {fault.seq}, so new entries are not signed. "
                    "Run `sayso audit verify`."
                )
            self._failures = 0
        except SaysoError as error:
            self._failures += 1
            self._warn(f"The ledger's latest entries are not signed yet. {error}")

    def accept(self, now: float, progress: Progress | None = None) -> Break | None:
        """Go on from a ledger that was cut or put back. Returns the break, which stays on record.

        Raises:
            StoreError: An entry that is still there is damaged, which no signature would mend.
        """
        if not (fault := self.sign()):
            return None
        chain = Chain()
        with self._database.read() as connection:
            chain.take_stored(connection, progress)
            replaced = self._kept(connection)
        if chain.fault:
            raise StoreError(
                f"Entry {chain.fault.seq} is damaged: {chain.fault.why}. Only a ledger that was cut or put "
                "back can be accepted. Use `sayso restore` with a backup from before the damage."
            )
        fault = chain.open_break or fault
        self.start_over(fault, replaced, now)
        return fault

    def start_over(self, fault: Break, replaced: Checkpoint | None, now: float) -> None:
        """Record that the owner accepts a break, and sign what is there."""
        entry = {"kind": "system", "event": BREAK_ACCEPTED, "first_bad": fault.seq, "fault": fault.why}
        with self._database.write() as connection:
            ledger.append(connection, now, {**entry, "replaced": replaced and replaced.as_json()})
        with self._database.write() as connection:
            drop_setting(connection, BROKEN)
            self._put(connection, ledger.head(connection))

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._lock:
            self._closed, timer = True, self._timer
        if timer:
            timer.cancel()
            timer.join()
        if self._written or self._failures:
            self.try_to_sign()

    def _sign_soon(self, head: tuple[int, str]) -> None:
        """All that a call pays for checkpoints."""
        with self._lock:
            self._written = head
            self._set_timer()

    def _set_timer(self) -> None:
        if self._timer is None and not self._closed:
            self._timer = threading.Timer(DELAY_SECONDS, self._when_due)
            self._timer.daemon = True
            self._timer.start()

    def _when_due(self) -> None:
        try:
            self.try_to_sign()
        finally:
            with self._lock:
                self._timer = None
                # Windows will not replace a file while someone reads it, so a failure may pass.
                if self._failures < _ATTEMPTS and (self._written or self._failures):
                    self._set_timer()

    def _kept(self, connection: Connection) -> Checkpoint | None:
        return self._shelf.in_force(connection, self._shelf.own())

    def _is_current(self, connection: Connection, kept: Checkpoint) -> bool:
        witnessed = max(self._latest.seq if self._latest else 0, self._written[0] if self._written else 0)
        at_head = (kept.seq, kept.head) == ledger.head(connection) and kept.seq >= witnessed
        return at_head and self._is_ours(kept) and not departure(connection, kept)

    def _reference(self, connection: Connection) -> Checkpoint | None:
        """The checkpoint that the ledger must pass through, put back in the file if that lost it."""
        kept, latest, written = self._kept(connection), self._latest, self._written
        if latest and (kept is None or not self._is_ours(kept) or kept.time < latest.time):
            self._shelf.put(connection, kept := latest)
        if kept and self._is_ours(kept):
            self._latest = kept
            if written and written[0] > kept.seq and ledger.hash_at(connection, written[0]) != written[1]:
                kept = self._put(connection, written)
        self._written = None
        return kept

    def _fault(self, connection: Connection, checkpoint: Checkpoint | None) -> Break | None:
        if checkpoint is None:
            return Break(ledger.last_seq(connection) + 1, "the checkpoint was missing")
        if not self._is_ours(checkpoint):
            return Break(1, "the checkpoint was not signed with this store's key")
        if fault := departure(connection, checkpoint):
            return fault
        chain = Chain(after=checkpoint)
        chain.take_stored(connection)
        if chain.breaks:  # `start_over` signs its own entry, so this one is forged or was interrupted
            return Break(chain.breaks[0]["seq"], "it accepts a break, and is not signed")
        return chain.open_break or chain.fault

    def _record(self, connection: Connection, fault: Break) -> None:
        """Later entries will hide where the ledger ended, so that is put down once."""
        if not is_broken(connection):
            set_setting(connection, BROKEN, str(fault.seq))
            ledger.resume(connection)
            entry = {"kind": "system", "event": BREAK_FOUND, "first_bad": fault.seq, "fault": fault.why}
            ledger.append(connection, time.time(), entry)

    def _is_ours(self, checkpoint: Checkpoint) -> bool:
        return checkpoint == self._latest or (
            checkpoint.public_key == self._cipher.public_key and checkpoint.genuine
        )

    def _put(self, connection: Connection, head: tuple[int, str]) -> Checkpoint:
        checkpoint = checkpoints.make(self._cipher, head, time.time())
        self._shelf.put(connection, checkpoint)
        self._latest = checkpoint
        return checkpoint

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            log.warning("%s", text)
