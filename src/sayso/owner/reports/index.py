"""Keeps the ledger's index and the footprint's rows up with the ledger.

Both are worked out from the entries alone, when someone reads them, so a call pays nothing for them. They
name the entry that they have reached, and are built afresh if the ledger no longer has it.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from sayso.errors import InputError, StoreError
from sayso.owner.reports.disclosures import Disclosed, Exposure, Holdings, disclosures, parties
from sayso.records import timestamp
from sayso.store import ledger
from sayso.store.db import tables
from sayso.store.db.database import Database, drop_setting, get_setting, set_setting
from sayso.store.db.prepared import batches, put
from sayso.store.db.tables import footprint, ledger_index
from sayso.store.ledger.chain import Progress
from sayso.terms import JsonObject

# Which ledger entries are wanted, as a test of one entry and as conditions on the index.

KEYS = ("agent", "conversation", "call", "tool", "verdict", "event")


@dataclass(frozen=True)
class Filter:
    """An entry must fit every part that is given. An empty text asks for entries without that key."""

    kinds: Collection[str] = ()
    agent: str | None = None
    conversation: str | None = None
    recipient: str | None = None
    verdict: str | None = None
    since: float | None = None
    until: float | None = None
    data_type: str | None = None
    """With `recipient`, this gives the entries behind one cell of the footprint."""
    tool: str | None = None
    call: str | None = None
    event: str | None = None
    other_verdict_than: str | None = None

    def __bool__(self) -> bool:
        return any(value not in (None, (), []) for value in vars(self).values())

    def fits(self, entry: JsonObject) -> bool:
        return (
            (not self.kinds or entry["kind"] in self.kinds)
            and all(getattr(self, key) in (None, entry.get(key, "")) for key in KEYS)
            and entry.get("verdict", "") != self.other_verdict_than
            and (self.since is None or entry["time"] >= timestamp(self.since))
            and (self.until is None or entry["time"] < timestamp(self.until))
            and (not self._mark or self._mark in marks(entry, disclosures(entry)))
        )

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        columns = ledger_index.c
        if self.kinds:
            yield columns.kind.in_(self.kinds)
        yield from (columns[key] == getattr(self, key) for key in KEYS if getattr(self, key) is not None)
        if self.other_verdict_than is not None:
            yield columns.verdict != self.other_verdict_than
        if self.since is not None:
            yield columns.time >= timestamp(self.since)
        if self.until is not None:
            yield columns.time < timestamp(self.until)
        if self._mark:
            yield columns.marks.contains(self._mark, autoescape=True)

    @property
    def _mark(self) -> str:
        who = "" if self.recipient is None else f"\n{self.recipient}"
        what = "" if self.data_type is None else f"{self.data_type}\n"
        return f"{who}\t{what}".lower() if who or what else ""


def marks(entry: JsonObject, disclosed: Iterable[Disclosed]) -> str:
    """A line for each recipient and data type that an entry is about, with a tab between the two."""
    named = (entry.get("recipient"), *entry.get("hosts", ()), *entry.get("addressees", ()))
    lines = {f"{one.recipient}\t{one.type}" for one in disclosed}
    lines |= {f"{who}\t" for who in (*named, *(party.id for party in parties(entry))) if who}
    return "\n".join(["", *sorted(lines), ""]).lower() if lines else ""


# The latest sessions in figures, kept up with the index so that a long one is not added up again.

AGENTS_DOINGS = ("call", "mask", "quarantine", "request", "prompt", "model", "text", "expand")
_KEPT = 50
_SUMMED = (*(state.value for state in Exposure), "threats")
_INDEX = ledger_index.c
_FIGURES = select(
    func.min(_INDEX.seq),
    func.min(_INDEX.time),
    func.count(func.nullif(_INDEX.verdict, "")),
    *(func.sum(_INDEX[name]) for name in _SUMMED),
)


def extended(
    connection: Connection, sessions: Sequence[JsonObject], rows: Sequence[JsonObject]
) -> list[JsonObject]:
    """`sessions`, oldest first, after `rows`, which the index does not hold yet."""
    known = {(one["agent"], one["conversation"]): dict(one) for one in sessions}
    resets: set[tuple[str, str]] = set()
    for row in rows:
        session = (row["agent"], row["conversation"])
        if (row["kind"], row["event"]) == ("session", "reset"):
            resets.add(session)
            known = {key: one for key, one in known.items() if session not in (key, (key[0], ""))}
        elif row["kind"] in AGENTS_DOINGS and row["agent"]:
            is_new = bool(resets & {session, (row["agent"], "")})
            one = known.pop(session, None) or _begun(row) | ({} if is_new else _earlier(connection, *session))
            one |= {
                "ledger_to": row["seq"],
                "ended_at": row["time"],
                "calls": one["calls"] + bool(row["verdict"]),
            }
            known[session] = one | {name: one[name] + row[name] for name in _SUMMED}
    return list(known.values())[-_KEPT:]


def start(connection: Connection, agent: str, conversation: str | None) -> int:
    """The entry before the session's first."""
    resets = select(ledger_index).where(*Filter(["session"], event="reset").conditions())
    ours = (
        r for r in connection.execute(resets) if r.agent == agent and r.conversation in ("", conversation)
    )
    return max((reset.seq for reset in ours), default=0)


def _begun(row: JsonObject) -> JsonObject:
    session = {"agent": row["agent"], "conversation": row["conversation"]}
    return (
        session
        | {"ledger_from": row["seq"], "started_at": row["time"]}
        | dict.fromkeys(("calls", *_SUMMED), 0)
    )


def _earlier(connection: Connection, agent: str, conversation: str) -> JsonObject:
    """What a session did before it dropped off the list."""
    where = (
        *Filter(AGENTS_DOINGS, agent, conversation).conditions(),
        _INDEX.seq > start(connection, agent, conversation),
    )
    first, time, *counts = connection.execute(_FIGURES.where(*where)).one()
    if first is None:
        return {}
    return {
        "ledger_from": first,
        "started_at": time,
        **dict(zip(("calls", *_SUMMED), map(int, counts), strict=True)),
    }


# Keeps the ledger's index and the footprint's rows up with the ledger.

_REACHED = "index_reached"
# Calls wait while a batch is written, so it is kept short.
_BATCH = 2000


class Reached(NamedTuple):
    seq: int
    hash: str
    counts: dict[str, int]
    sessions: Sequence[JsonObject] = ()


def reached(connection: Connection) -> Reached:
    stored = get_setting(connection, _REACHED)
    return Reached(*json.loads(stored)) if stored else Reached(0, ledger.GENESIS, {})


def catch_up(database: Database, progress: Progress | None = None) -> None:
    """Take in every entry that was there when this began."""
    with database.read() as connection:
        last, start = ledger.last_seq(connection), reached(connection)
        stale = ledger.hash_at(connection, start.seq) != start.hash
    if stale:
        discard(database)
    while (done := _advance(database, last)) < last:
        if progress:
            progress(done, last)


def discard(database: Database) -> None:
    with database.write() as connection:
        connection.execute(ledger_index.delete())
        connection.execute(footprint.delete())
        drop_setting(connection, _REACHED)


def _advance(database: Database, last: int) -> int:
    with database.read() as connection:
        start = reached(connection)
        entries = [] if start.seq >= last else ledger.following(connection, start.seq, _BATCH)
        if not entries:
            return last
        holdings, rows = _tally(connection, entries)
        sessions = extended(connection, start.sessions, rows)
    end = Reached(
        entries[-1]["seq"], entries[-1]["hash"], dict(holdings.counts + Counter(start.counts)), sessions
    )
    changed = [{"recipient": who, "holdings": json.dumps(row)} for who, row in holdings.rows.items()]
    with database.write() as connection:
        if (now := reached(connection)) != start:  # another reader was quicker
            return now.seq
        connection.execute(ledger_index.insert(), rows)
        put(connection, footprint, changed, update=["holdings"])
        set_setting(connection, _REACHED, json.dumps(end))
    return end.seq


def _tally(connection: Connection, entries: list[JsonObject]) -> tuple[Holdings, list[JsonObject]]:
    try:
        named = {party.id for entry in entries for party in parties(entry)}
        named |= {entry.get("recipient", "") for entry in entries if entry["kind"] == "quarantine"}
        stored = (select(footprint).where(footprint.c.recipient.in_(batch)) for batch in batches(named))
        holdings = Holdings({who: json.loads(row) for q in stored for who, row in connection.execute(q)})
        return holdings, [_take(entry, holdings) for entry in entries]
    except (KeyError, TypeError, AttributeError):
        raise StoreError("An entry of the ledger is damaged. Run `sayso audit verify`.") from None


def _take(entry: JsonObject, holdings: Holdings) -> JsonObject:
    disclosed = disclosures(entry)
    holdings.add(entry, disclosed)
    row: JsonObject = {key: str(entry.get(key, "")) for key in ("time", "kind", *KEYS)}
    row |= {"seq": entry["seq"], "marks": marks(entry, disclosed), "exact": 0, "approx": 0, "protected": 0}
    row["threats"] = entry["count"] if entry["kind"] == "quarantine" else 0
    for one in disclosed:
        if one.recipient == disclosed[0].recipient:
            row[one.state] += one.values
    return row


# The ledger, a page at a time.

LONGEST_PAGE = 10_000


def page(
    database: Database,
    only: Filter | None = None,
    before: int | None = None,
    limit: int = 100,
    offset: int = 0,
) -> JsonObject:
    """`entries`, newest first; the `total` that fit; and `next`, the `before` of the page after this one."""
    if not 0 <= limit <= LONGEST_PAGE:
        raise InputError(f"A page has up to {LONGEST_PAGE} entries. For more, use `sayso audit export`.")
    if only:
        catch_up(database)
    conditions = list(only.conditions()) if only else []
    seq = ledger_index.c.seq if only else tables.ledger.c.seq
    earlier = [] if before is None else [seq < max(0, min(before, 2**62))]
    wanted = select(seq).where(*conditions, *earlier).order_by(seq.desc()).limit(limit + 1).offset(offset)
    query = select(tables.ledger).where(tables.ledger.c.seq.in_(wanted.correlate(None)))
    with database.read() as connection:
        rows = connection.execute(query.order_by(tables.ledger.c.seq.desc())).all()
        counted = select(func.count()).select_from(ledger_index).where(*conditions)
        total = connection.scalar(counted) if only else ledger.last_seq(connection)
    entries = [ledger.parsed(ledger.Stored(*row)) for row in rows[:limit]]
    return {
        "entries": entries,
        "total": total,
        "next": entries[-1]["seq"] if rows[limit:] and limit else None,
    }


def matching(connection: Connection, only: Filter, after: int = 0) -> Iterator[JsonObject]:
    """The indexed entries that fit, oldest first."""
    wanted = select(ledger_index.c.seq).where(*only.conditions(), ledger_index.c.seq > after)
    query = select(tables.ledger).where(tables.ledger.c.seq.in_(wanted)).order_by(tables.ledger.c.seq)
    with connection.execute(query) as result:
        yield from (ledger.parsed(ledger.Stored(*row)) for row in result)
