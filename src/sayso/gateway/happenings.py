"""Ledger entries and requests in the shapes of Consentry's events. An event holds tokens, never values."""

from collections.abc import Iterator

from sqlalchemy import Connection

from sayso.firewall.requests import answers_of, notes_of
from sayso.reports import names, wire
from sayso.reports.summaries import summary
from sayso.reports.wire import milliseconds, stated
from sayso.store.requests import Request
from sayso.store.store import Store
from sayso.terms import JsonObject

_ACTIONS = {"restored": "shared", "blocked": "withheld"}
_EFFECTS = {"shared": "allow", "minimized": "minimize", "withheld": "deny"}
_SCOPES = {
    "vault": "vault", "policy": "policies", "grant": "policies", "pin": "tools", "host": "recipients",
    "deletion": "requests", "session": "sessions", "agent": "agents",
}  # fmt: skip


def events_of(entry: JsonObject, store: Store, connection: Connection) -> Iterator[JsonObject]:
    view = wire.entry(entry)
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
    details, recipient = request.details, request.details["recipient"]
    items = [
        {
            "findingId": field["path"],
            "category": field["type"],
            "itemLabel": names.label(field["type"], field["item"]),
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
        "callId": details.get("call"),
        "runId": details.get("conversation"),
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
        "itemLabel": names.label(field["type"], field.get("item")),
        "effect": _EFFECTS.get(action_of(field), "minimize"),
        "action": action_of(field),
        "before": field.get("token"),
        "after": sent_of(field),
        "ruleId": field.get("rule"),
        "transform": field.get("form"),
        "viaConsent": "answer" in entry,
    }
