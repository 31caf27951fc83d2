"""Ledger entries. They hold tokens, types and keyed hashes, and never a value."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from sayso.firewall.call import Call
from sayso.mask.values import Value
from sayso.policy.addressees import normal
from sayso.policy.case import Addressee, Case, Role
from sayso.policy.plan import Code, FieldPlan, Outcome, Plan, Refusal
from sayso.store.repos.requests import Request
from sayso.store.repos.sessions import StoredPassage
from sayso.terms import Effect, JsonObject, Tier

_TOKENS_SHOWN = 20


def about(call: Call) -> JsonObject:
    session = {"agent": call.agent, "conversation": call.conversation or None}
    return {"call": call.id, **session, "tool": call.ref, "recipient": call.recipient or call.server}


def refused(call: Call, refusal: Refusal) -> JsonObject:
    return {**about(call), "kind": "call", "verdict": "blocked", "reason": refusal.code.value}


def judged(
    call: Call, case: Case, plan: Plan, refusal: Refusal | None, digest: str | None
) -> list[JsonObject]:
    fields = {
        (p.field.path, p.field.token, p.outcome): _field(p, case, plan, bool(refusal)) for p in plan.fields
    }
    tier = max((r.tier for r in case.recipients()), key=list(Tier).index)
    entry = {
        **about(call),
        "kind": "call",
        "tier": tier.value,
        "server_tier": case.upstream.tier.value if case.addressees and case.upstream.tier != tier else None,
        "capability": case.capability.value,
        "purpose": case.purpose.value,
        "hosts": [host.host for host in case.hosts if host.tier is not Tier.UNKNOWN] or None,
        "addressees": [addressee.fingerprint for addressee in case.addressees],
        "parties": list({p["id"]: p for p in map(_party, case.addressees)}.values()) or None,
        "fields": list(fields.values()),
        "action": plan.action.value,
        "answer": plan.answer and plan.answer.value,
        "verdict": _verdict(plan),
        "payload_digest": digest,
    }
    if refusal:
        return [entry | refused(call, refusal)]
    exact = (Outcome.HOME, Outcome.SHARED)
    restored = {p.field.value: p.field.token for p in plan.fields if p.outcome in exact and not p.field.raw}
    return [entry, *([{**about(call), "kind": "restore", "values": grouped(restored)}] if restored else [])]


def answered(request: Request, answer: str, via: str | None = None) -> JsonObject:
    asked = {"agent": request.agent, "tool": request.details.tool, "request": request.id}
    return {**asked, "kind": "answer", "answer": answer, "via": via}


def expired(request: Request) -> list[JsonObject]:
    """A request that nobody answered, and its call, which counts as refused."""
    details = request.details
    call = {"call": details.call, "conversation": details.conversation, "tool": details.tool}
    call |= {"agent": request.agent, "recipient": details.grant["to"], "kind": "call"}
    return [
        answered(request, "expired"),
        {**call, "verdict": "blocked", "reason": Code.APPROVAL_EXPIRED.value},
    ]


def quarantined(call: Call, found: Sequence[StoredPassage]) -> JsonObject:
    passages = [
        {"id": p.id, "signals": p.signals, "score": round(p.score, 2), "hostile": p.hostile} for p in found
    ]
    return {**about(call), "kind": "quarantine", "count": len(passages), "passages": passages[:_TOKENS_SHOWN]}


def masking(context: JsonObject, tokens: Mapping[Value, str], shown: Iterable[Value]) -> list[JsonObject]:
    seen = grouped(dict.fromkeys(shown, ""))
    if not tokens and not seen:
        return []
    return [{**context, "kind": "mask", "values": grouped(tokens), "shown": seen or None}]


def grouped(tokens: Mapping[Value, str]) -> list[JsonObject]:
    """Values by type and saved item: how many, and the first few tokens."""
    groups: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for value, token in tokens.items():
        groups[value.type, value.item].append(token)
    return [
        _stated(type=data_type, item=item, count=len(found), tokens=[t for t in found[:_TOKENS_SHOWN] if t])
        for (data_type, item), found in groups.items()
    ]


def _party(addressee: Addressee) -> JsonObject:
    host = addressee.host
    if host is None:
        return {"id": addressee.fingerprint, "kind": "addressee", "tier": Tier.PARTNER.value}
    # An agent chose an unknown host's name, which could carry anything.
    known = host.tier is not Tier.UNKNOWN
    return {"id": host.id if known else addressee.fingerprint, "kind": "host", "tier": host.tier.value}


def _field(plan: FieldPlan, case: Case, whole: Plan, blocked: bool) -> JsonObject:
    field, rule = plan.field, plan.rules[0].id if plan.rules else None
    named = case.addressees if field.role is Role.ADDRESSEE else ()
    return _stated(
        path=field.path,
        type=field.value.type,
        item=field.value.item,
        token=field.token,
        action=(Outcome.BLOCKED if blocked else plan.outcome).value,
        form=plan.minimized.minimizer if plan.minimized and plan.outcome is Outcome.MINIMIZED else None,
        rule=rule,
        why=plan.reason != f"rule {rule}" and plan.reason,
        asked=bool(whole.answer) and plan.effect is Effect.ASK,
        addressee=next((a.fingerprint for a in named if a.text == normal(field.value.plain)), None),
        in_url=field.role is Role.URL,
    )


def _verdict(plan: Plan) -> str:
    if plan.answer:
        return "consented"
    if not plan.fields:
        return "clean"
    reduced = any(p.outcome in (Outcome.MINIMIZED, Outcome.WITHHELD) for p in plan.fields)
    return "minimized" if reduced else "allowed"


def _stated(**keys: object) -> JsonObject:
    return {name: value for name, value in keys.items() if value}
