"""The owner's reading of the ledger, and the reports that are made from it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from sayso.errors import SaysoError
from sayso.firewall import approvals
from sayso.home import Home
from sayso.owner import Section
from sayso.owner.reports import exports, footprint, index, receipts
from sayso.owner.reports.index import Filter
from sayso.store import ledger
from sayso.store.ledger.chain import Progress
from sayso.store.ledger.index import Reached, reached
from sayso.store.store import Store, open_ledger
from sayso.terms import JsonObject

__all__ = ["IndexProgress", "OwnerLedger", "OwnerReports", "follow", "tidy"]


def follow(home: Home, count: int) -> Iterator[list[JsonObject]]:
    """Yield the latest `count` entries, then at each step those added since. This needs no master key."""
    with open_ledger(home) as database:
        with database.read() as connection:
            entries = ledger.latest(connection, count)
            seen = entries[-1]["seq"] if entries else ledger.last_seq(connection)
        while True:
            yield entries
            with database.read() as connection:
                entries = list(ledger.entries(connection, seen))
            seen = entries[-1]["seq"] if entries else seen


def tidy(store: Store, now: float) -> None:
    """Close the overdue requests, so that their calls are counted. A store that refuses can still be read."""
    with suppress(SaysoError):
        approvals.tidy(store, now)


class IndexProgress(NamedTuple):
    """How many of the ledger's entries the index has taken in."""

    done: int
    total: int


class OwnerLedger(Section):
    """The ledger's entries, as they are stored and hashed."""

    def page(
        self, only: Filter | None = None, before: int | None = None, limit: int = 100, offset: int = 0
    ) -> JsonObject:
        tidy(self._store, self._now())
        return index.page(self._store.database, only, before, limit, offset)

    def entries(self, after: int, until: int) -> list[JsonObject]:
        return self._read(lambda connection: list(ledger.entries(connection, after, until)))

    def last_seq(self) -> int:
        return self._read(ledger.last_seq)

    def verify(self) -> JsonObject:
        self._store.signer.try_to_sign()
        return exports.verify(self._store.home)

    def export(self, form: exports.Format) -> exports.Export:
        tidy(self._store, self._now())
        self._store.signer.try_to_sign()
        return exports.Export(self._store.home, form)

    def broken_at(self) -> int | None:
        """The first entry at which the ledger disagrees with its checkpoint, if there is one."""
        found = self._store.signer.sign()
        return found.seq if found else None

    def accept_break(self, progress: Progress) -> None:
        self._store.signer.accept(self._now(), progress)

    def totals(self) -> Reached:
        """The running counts, as far as the index has got."""
        return self._read(reached)

    def index_progress(self) -> IndexProgress:
        totals = self.totals()
        is_valid = self._read(ledger.hash_at, totals.seq) == totals.hash
        return IndexProgress(totals.seq if is_valid else 0, self.last_seq())

    def catch_up(self, progress: Progress | None = None) -> None:
        """Bring the index up to date."""
        tidy(self._store, self._now())
        index.catch_up(self._store.database, progress)


class OwnerReports(Section):
    """Receipts and the footprint, in the shapes that `--json` prints."""

    def footprint(
        self, recipient: str | None = None, *, names: bool = False, progress: Progress | None = None
    ) -> JsonObject:
        """Report who knows what, or what one recipient does. `names` reveals addressees, and is recorded."""
        store, policy = self._tidied(), self._firewall.policy
        report = footprint.footprint(store, policy, progress)
        if recipient is not None:
            report["rows"] = [footprint.row_for(store, policy, report, recipient)]
        if names:
            footprint.reveal_addressees(store, report, self._now())
        return report

    def items_sent(self) -> Counter[tuple[str, str]]:
        return footprint.items_sent(self._tidied())

    def receipt(
        self, agent: str | None, conversation: str | None, first: int | None, last: int | None
    ) -> JsonObject:
        """Report on a range of entries or, with no range, on a session: by default the latest."""
        store, policy = self._tidied(), self._firewall.policy
        if first is None and last is None:
            return receipts.session_receipt(store, agent, conversation, policy)
        return receipts.run_receipt(store, 1 if first is None else first, last, agent, conversation, policy)

    def latest_receipts(self) -> list[JsonObject]:
        return receipts.latest(self._tidied(), self._firewall.policy)

    def sessions(self) -> list[JsonObject]:
        return receipts.sessions(self._tidied())

    def _tidied(self) -> Store:
        tidy(self._store, self._now())
        return self._store
