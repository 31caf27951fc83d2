"""Receipts: what left in a run or a session, in what form, to whom and why, and what did not."""

from collections import deque
from collections.abc import Iterable

from sqlalchemy import select

from sayso.errors import InputError
from sayso.owner.reports import index
from sayso.owner.reports.disclosures import (
    CITED,
    COUNTS,
    Disclosed,
    Exposure,
    Holdings,
    described,
    disclosures,
    label,
    parties,
)
from sayso.owner.reports.index import Filter
from sayso.policy.policy import Policy
from sayso.store import ledger
from sayso.store.db.tables import ledger_index
from sayso.store.store import Store
from sayso.terms import JsonObject

LISTED = 500
"""How many of the latest calls and threats are listed. The rest of a receipt covers them all."""
_RECENT = 150
"""How many of a session's entries are read for a list of receipts."""
_INDEX = ledger_index.c


def run_receipt(
    store: Store,
    first: int,
    last: int | None = None,
    agent: str | None = None,
    conversation: str | None = None,
    policy: Policy | None = None,
) -> JsonObject:
    """For the entries from `first` to `last`, or to the end. With `last` at `first - 1`, it is empty."""
    only = Filter(agent=agent, conversation=conversation)
    with store.database.read() as connection:
        end = ledger.last_seq(connection)
        last = end if last is None else last
        if not 0 <= first - 1 <= last <= end:
            raise InputError(f"The ledger has entries 1 to {end}. Give a range within those, in that order.")
        receipt = _Receipt(filter(only.fits, ledger.entries(connection, first - 1, last)))
        return receipt.as_json(only, (first, last, ledger.hash_at(connection, last)), policy)


def session_receipt(
    store: Store, agent: str | None = None, conversation: str | None = None, policy: Policy | None = None
) -> JsonObject:
    """For an agent's entries since the owner last reset it; with no agent, for the latest session."""
    index.catch_up(store.database)
    with store.database.read() as connection:
        if agent is None:
            where = Filter(index.AGENTS_DOINGS, conversation=conversation).conditions()
            query = select(ledger_index).where(*where, _INDEX.agent != "").order_by(_INDEX.seq.desc())
            if not (latest := connection.execute(query.limit(1)).first()):
                raise InputError("There is no such session yet. A receipt needs a call through Sayso.")
            agent, conversation = latest.agent, latest.conversation or None
        only = Filter(agent=agent, conversation=conversation)
        receipt = _Receipt(index.matching(connection, only, index.start(connection, agent, conversation)))
    if not receipt.first:
        raise InputError("The ledger has nothing on that session. `sayso receipt --list` shows the latest.")
    return receipt.as_json(only, (receipt.first["seq"], receipt.last["seq"], receipt.last["hash"]), policy)


def latest(store: Store, policy: Policy | None = None) -> list[JsonObject]:
    """A receipt for each of the latest sessions. That of a long one starts late, and its range says where."""
    found, listed = [], sessions(store)
    with store.database.read() as connection:
        for one in listed:
            only = Filter(agent=one["agent"], conversation=one["conversation"])
            theirs = select(_INDEX.seq).where(*only.conditions()).order_by(_INDEX.seq.desc())
            after = max(connection.scalar(theirs.offset(_RECENT).limit(1)) or 0, one["ledger_from"] - 1)
            receipt = _Receipt(index.matching(connection, only, after))
            span = (receipt.first["seq"], receipt.last["seq"], receipt.last["hash"])
            found.append(receipt.as_json(only, span, policy))
    return found


def sessions(store: Store, limit: int = 14) -> list[JsonObject]:
    """The latest sessions in figures, newest first. `conversation` is empty where a door knew none."""
    index.catch_up(store.database)
    with store.database.read() as connection:
        return list(reversed(index.reached(connection).sessions))[:limit]


class _Receipt:
    def __init__(self, entries: Iterable[JsonObject]) -> None:
        self.first: JsonObject = {}
        self.last: JsonObject = {}
        self._holdings = Holdings()
        self._lines: dict[tuple[Disclosed, str | None], JsonObject] = {}
        self._calls: dict[str, JsonObject] = {}
        self._threats: deque[JsonObject] = deque(maxlen=LISTED)
        for entry in entries:
            self._add(entry)

    def as_json(self, only: Filter, span: tuple[int, int, str | None], policy: Policy | None) -> JsonObject:
        lines = list(self._lines.values())
        recipients = [
            {"recipient": who, **described(who, row["kind"], policy)}
            | {key: row[key] for key in ("kind", "tier", "calls", "blocked")}
            for who, row in self._holdings.rows.items()
        ]
        return {
            "agent": only.agent,
            "conversation": only.conversation,
            "started_at": self.first.get("time"),
            "ended_at": self.last.get("time"),
            "counts": {name: self._holdings.counts[name] for name in COUNTS},
            "calls": list(self._calls.values()),
            "recipients": recipients,
            "shared": [line for line in lines if line["state"] != Exposure.PROTECTED],
            "withheld": [line for line in lines if line["state"] == Exposure.PROTECTED],
            "threats": list(self._threats),
            **dict(zip(("ledger_from", "ledger_to", "head"), span, strict=True)),
        }

    def _add(self, entry: JsonObject) -> None:
        self.first, self.last = self.first or entry, entry
        disclosed = disclosures(entry)
        self._holdings.add(entry, disclosed)
        for one in disclosed:
            self._note(one, entry)
        where = {key: entry.get(key) for key in ("seq", "time", "tool", "recipient")}
        if entry["kind"] == "call":
            self._calls[entry.get("call") or str(entry["seq"])] = {
                **where,
                **{key: entry.get(key) for key in ("call", "verdict", "reason", "purpose")},
                "to": [party.id for party in parties(entry)],
                "outcome": None if entry["verdict"] == "blocked" else "unknown",
            }
            if len(self._calls) > LISTED:
                del self._calls[next(iter(self._calls))]
        elif entry["kind"] == "result" and entry.get("call") in self._calls:
            self._calls[entry["call"]]["outcome"] = entry["outcome"]
        elif entry["kind"] == "quarantine":
            self._threats.extend({**where, **passage} for passage in entry["passages"])

    def _note(self, one: Disclosed, entry: JsonObject) -> None:
        purpose = "reasoning" if entry["kind"] == "mask" else entry.get("purpose")
        what = {"recipient": one.recipient, "type": one.type, "item": one.item, "state": one.state.value}
        how = {"label": label(one.type, one.item), "form": one.form, "purpose": purpose, "why": one.why}
        line = self._lines.setdefault(
            (one._replace(values=0), purpose), {**what, **how, "count": 0, "entries": []}
        )
        line["count"] += one.values
        if line["entries"][-1:] != [entry["seq"]]:
            line["entries"] = [*line["entries"][1 - CITED :], entry["seq"]]
