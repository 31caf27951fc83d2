"""The live feed: ledger entries and requests as Consentry's events. An event holds tokens, never values."""

from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from heapq import merge
from itertools import count

import anyio
from sqlalchemy import Connection

from sayso.errors import StoreError
from sayso.firewall import Firewall
from sayso.firewall.requests import answers_of, notes_of
from sayso.owner.reports import disclosures
from sayso.owner.reports.sheets import summary
from sayso.store import ledger
from sayso.store.repos.requests import Request
from sayso.store.store import Store
from sayso.terms import JsonObject
from sayso.threads import in_thread
from sayso.web.compat import shapes
from sayso.web.compat.shapes import milliseconds, stated

# Ledger entries and requests in the shapes of Consentry's events. An event holds tokens, never values.

_ACTIONS = {"restored": "shared", "blocked": "withheld"}
_EFFECTS = {"shared": "allow", "minimized": "minimize", "withheld": "deny"}
_SCOPES = {
    "vault": "vault", "policy": "policies", "grant": "policies", "pin": "tools", "host": "recipients",
    "deletion": "requests", "session": "sessions", "agent": "agents",
}  # fmt: skip


def events_of(entry: JsonObject, store: Store, connection: Connection) -> Iterator[JsonObject]:
    view = shapes.entry(entry)
    for kind, keys in (*_told(entry, store, connection), ("ledger.append", {"entry": view})):
        yield {"type": kind, "ts": view["ts"], **stated(**keys)}


def action_of(field: JsonObject) -> str:
    action: str = field["action"]
    return "tokenized" if field.get("form") == "token" else _ACTIONS.get(action, action)


def sent_of(field: JsonObject) -> str:
    """What the recipient got, told without the value."""
    token: str = field.get("token", "")
    return {"minimized": f"{field.get('form')} of {token}", "withheld": ""}.get(action_of(field), token)


def consent_of(request: Request, *, revealed: bool) -> JsonObject:
    details = request.details.as_json()
    recipient = details["recipient"]
    items = [
        {
            "findingId": field["path"],
            "category": field["type"],
            "itemLabel": disclosures.label(field["type"], field["item"]),
            "preview": field["exact"] if revealed else field["token"],
            "minimizedPreview": field["minimized"] if revealed else None,
            "ruleTitle": field["rule"],
            "outcome": field["outcome"],
        }
        for field in details["fields"]
    ]
    shown = ("addressees", "links", "questions", "passages", "arguments", "more_characters", "more_fields")
    return {
        "id": request.id,
        "callId": details["call"],
        "runId": details["conversation"],
        "tool": details["tool"],
        "toolTitle": details["tool"],
        "recipientId": recipient["id"],
        "recipientName": recipient["name"],
        **{key: recipient[key] for key in ("tier", "retention", "simulated")},
        **{key: details[key] for key in ("purpose", "capability", "session")},
        "agentName": request.agent,
        "createdAt": milliseconds(request.made_at),
        "expiresAt": milliseconds(request.expires_at),
        "items": items,
        "answers": answers_of(request),
        "notes": notes_of(request),
        **({"details": {key: details.get(key) for key in shown}} if revealed else {}),
    }


def _told(entry: JsonObject, store: Store, connection: Connection) -> Iterator[tuple[str, JsonObject]]:
    call = {"runId": entry.get("conversation"), "callId": entry.get("call"), "tool": entry.get("tool")}
    to = {**call, "recipientId": entry.get("recipient"), "agent": entry.get("agent")}
    match entry["kind"]:
        case "call":
            fields, to = entry.get("fields", ()), to | {"purpose": entry.get("purpose")}
            tokens = {field["path"]: field.get("token") for field in fields}
            yield "tool.call", {**to, "toolTitle": entry.get("tool"), "args": tokens, "origin": "gateway"}
            result = {
                "verdict": entry["verdict"],
                "sanitizedArgs": {field["path"]: sent_of(field) for field in fields},
                "findings": [{"id": f["path"], "path": f["path"], "category": f["type"]} for f in fields],
                "decisions": [_decision(field, entry) for field in fields],
                "blockedReason": entry.get("reason"),
                "ledgerSeq": entry["seq"],
            }
            yield "firewall.egress", {**to, "result": result}
        case "quarantine":
            passages = entry["passages"]
            result = {"clean": False, "score": max(passage["score"] for passage in passages)}
            result |= {"threats": passages, "removed": entry["count"], "ledgerSeq": entry["seq"]}
            yield "firewall.ingress", {**to, "result": result}
        case "result":
            yield "tool.result", {**call, "ok": entry.get("outcome") == "ok", "summary": summary(entry)}
        case "request" if request := store.requests.get(connection, entry["request"]):
            yield "consent.request", {"request": consent_of(request, revealed=False)}
        case "answer":
            yield "consent.resolved", {"id": entry["request"], "decision": entry["answer"]}
        case kind if kind in _SCOPES:
            yield "state.changed", {"scope": _SCOPES[kind]}


def _decision(field: JsonObject, entry: JsonObject) -> JsonObject:
    return {
        "findingId": field["path"],
        "path": field["path"],
        "category": field["type"],
        "itemLabel": disclosures.label(field["type"], field.get("item")),
        "effect": _EFFECTS.get(action_of(field), "minimize"),
        "action": action_of(field),
        "before": field.get("token"),
        "after": sent_of(field),
        "ruleId": field.get("rule"),
        "transform": field.get("form"),
        "viaConsent": "answer" in entry,
    }


# What is happening: the ledger as events, whichever process wrote it, and this server's own.

RECENT = 150
_POLL_SECONDS = 0.1
_MOST_AT_ONCE = 500
_OWN_KEPT = 2000


class Feed:
    def __init__(self, firewall: Firewall) -> None:
        self._firewall = firewall
        self._own: deque[tuple[int, JsonObject]] = deque(maxlen=_OWN_KEPT)
        self._numbers = count(1)

    def publish(self, kind: str, /, **keys: object) -> None:
        """An event that has no ledger entry. It must hold no private value that the owner did not ask for."""
        event = {"type": kind, "ts": milliseconds(self._firewall.clock()), **keys}
        self._own.append((next(self._numbers), event))

    def own(self, run: str | None = None) -> list[JsonObject]:
        """The events that were published here, or those of one run. Oldest first."""
        return [event for _, event in list(self._own) if run in (None, event.get("runId"))]

    def recent(self) -> list[JsonObject]:
        """Oldest first."""
        return _by_time(self._since(max(0, self.position()[0] - RECENT))[1], self.own())[-RECENT:]

    def position(self) -> tuple[int, int]:
        """The last ledger entry, and the last event of our own."""
        with self._firewall.store.database.read() as connection:
            return ledger.last_seq(connection), self._own[-1][0] if self._own else 0

    async def follow(self, seq: int, number: int) -> AsyncIterator[tuple[int, JsonObject]]:
        """Events after a position, each with the ledger entry from which a reader can go on."""
        while True:
            own = [pair for pair in list(self._own) if pair[0] > number]
            last, number, recorded = seq, own[-1][0] if own else number, list[JsonObject]()
            with suppress(StoreError):  # it may come back
                last, recorded = await in_thread(self._since, seq)
            events = _by_time(recorded, [event for _, event in own])
            for event in events:
                yield (last if event is events[-1] else seq), event
            if last - seq < _MOST_AT_ONCE:
                await anyio.sleep(_POLL_SECONDS)
            seq = last

    def _since(self, seq: int) -> tuple[int, list[JsonObject]]:
        store = self._firewall.store
        with store.database.read() as connection:
            if (last := min(ledger.last_seq(connection), seq + _MOST_AT_ONCE)) <= seq:
                return last, []
            entries = list(ledger.entries(connection, seq, last))
            return last, [event for entry in entries for event in events_of(entry, store, connection)]


def _by_time(recorded: list[JsonObject], own: list[JsonObject]) -> list[JsonObject]:
    """Clocks of processes differ a little, so each list keeps its order."""
    return list(merge(recorded, own, key=lambda event: event["ts"]))
