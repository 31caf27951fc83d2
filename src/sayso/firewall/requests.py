"""What the owner is shown when a call needs their answer."""

import json
from collections.abc import Mapping

from sayso.detect.distinctiveness import Reach
from sayso.detect.injection import visible
from sayso.firewall.parse import ParsedCall
from sayso.mask.values import Value
from sayso.policy.addressees import is_host
from sayso.policy.case import CallState, Role
from sayso.policy.checks.flow import unvouched_links
from sayso.policy.plan import MOST_SHOWN, FieldPlan, Outcome, Plan
from sayso.policy.policy import Policy
from sayso.records import RequestDetails, ShownField, ShownPassage, ShownRecipient, timestamp
from sayso.store.repos.requests import Request
from sayso.terms import Answer, Correction, JsonObject, SessionState, Tier, label_of

MUST_REPEAT = "The agent has stopped waiting. Once you have answered, it must repeat the call."
_REFUSED = (
    "This call was refused, and nothing was sent. Sayso took a value in it to be private. If that is wrong, "
    "say so, and the agent can repeat the call."
)
_ANSWERING = {Answer.MINIMIZE: "Minimizing", Answer.ALLOW_ONCE: "Allowing it"}
_REDUCED = (Outcome.MINIMIZED, Outcome.WITHHELD)
_ARGUMENTS_SHOWN = 4000
_PASSAGES_SHOWN = 5
_STAND_INS = {"email": "an alias address", "phone": "your forwarding number", "card": "a single-use card"}


def call_digest(parsed: ParsedCall) -> str:
    """Hash what a call would deliver, whether it holds values or their tokens. An answer is bound to this."""
    return parsed.store.cipher.digest(
        "restored call", parsed.call.agent, parsed.call.ref, parsed.reading.arguments
    )


def first_call_digest(parsed: ParsedCall) -> str:
    """Hash a call as the requests of store revision 0005 did."""
    call, values = parsed.call, sorted(field.value.text for field in parsed.case.fields)
    return parsed.store.cipher.digest("call", call.agent, call.ref, call.arguments, values)


def target_digest(parsed: ParsedCall) -> str:
    addressees = [addressee.text for addressee in parsed.case.addressees]
    return parsed.store.cipher.digest("target", addressees, parsed.reading.places)


def asked_fields(request: Request) -> dict[tuple[str, str], str | None]:
    """By field id, the minimizer that was offered: empty if it is not recorded, None if there was none."""
    if request.details.asked is not None:
        return {(path, token): minimizer for path, token, minimizer in request.details.asked}
    shown = (field for field in request.details.fields if field.outcome == Outcome.ASKED)
    return {(field.path, field.token): "" if field.minimized else None for field in shown}


def covers(request: Request, parsed: ParsedCall, plan: Plan, state: CallState) -> bool:
    """Whether a request shows all that the owner would be asked now, and all that would go exact."""
    details, case = request.details, parsed.case
    # Requests of store revision 0005 have no `asked`, and another digest.
    if details.asked is not None and request.target_digest != target_digest(parsed):
        return False
    now_shown = details_of(parsed, plan, state, {})
    reduced = {(f.path, f.token) for f in details.fields if f.outcome in _REDUCED}
    exact = {p.field.id for p in plan.fields if p.outcome in (Outcome.HOME, Outcome.SHARED)}
    return (
        details.addressees == now_shown.addressees
        and (details.capability, details.purpose) == (case.capability, case.purpose)
        and {p.field.id for p in plan.fields if p.outcome is Outcome.ASKED} <= asked_fields(request).keys()
        and reduced.isdisjoint(exact)
        and set(now_shown.links) <= set(details.links)
        and {p.id for p in now_shown.passages} <= {p.id for p in details.passages}
        and details.grant["to"] == case.upstream.id
    )


def can_minimize(request: Request) -> bool:
    """Whether `minimize` would send anything but the exact call."""
    return any(field.outcome in (Outcome.ASKED, *_REDUCED) for field in request.details.fields)


def answers_of(request: Request) -> list[str]:
    """The answers that mean something for this request."""
    details = request.details
    if details.refused:
        return [Answer.DENY.value, Correction.NOT_PRIVATE.value]
    offered = {
        Answer.MINIMIZE: can_minimize(request),
        Answer.ALLOW_ONCE: True,
        Answer.ALLOW_ALWAYS: details.session != SessionState.HOSTILE,  # where no grant applies
        Answer.DENY: True,
        Correction.NOT_PRIVATE: bool(details.guesses),
        Correction.FALSE_ALARM: bool(details.passages),
        Correction.NEW_CHAT: bool(details.passages),
    }
    return [str(answer) for answer, is_offered in offered.items() if is_offered]


def notes_of(request: Request) -> list[str]:
    """What the owner should know before they answer."""
    if request.details.refused:
        return [_REFUSED]
    refusals = request.details.refusals or {}
    notes = [
        f"{_ANSWERING[Answer(answer)]} would refuse the whole call: {why}."
        for answer, why in refusals.items()
    ]
    return notes if request.is_held else [*notes, MUST_REPEAT]


def details_of(
    parsed: ParsedCall, plan: Plan, state: CallState, refusals: Mapping[Answer, str]
) -> RequestDetails:
    """`refusals` has the reason for each answer that would refuse the call."""
    case, recipient = parsed.case, parsed.case.recipients()[0]
    # What the owner is asked about comes first, in case the list is cut.
    shown = sorted(
        (p for p in plan.fields if p.outcome is not Outcome.HOME and p.field.role is not Role.ADDRESSEE),
        key=lambda p: p.outcome is not (Outcome.BLOCKED if plan.refusal else Outcome.ASKED),
    )
    fields = list({(p.field.path, p.field.token): _field(p, parsed.policy) for p in shown}.values())
    arguments = json.dumps(parsed.call.arguments, ensure_ascii=False)
    for field in case.fields:
        if field.raw and parsed.policy.sensitivity(field.value.type) >= 5:
            arguments = arguments.replace(json.dumps(field.value.text, ensure_ascii=False)[1:-1], "••••")
    asked = {question.about for question in plan.questions}
    links = unvouched_links(case, parsed.policy, state) if "link" in asked else []
    threats = state.session.threats if "hostile" in asked else ()
    return RequestDetails(
        tool=parsed.call.ref,
        call=parsed.call.id,
        conversation=parsed.call.conversation or None,
        session=state.session.state,
        passages=[
            ShownPassage(id=t.id, tool=t.tool, signals=t.signals, text=visible(t.text)[:_ARGUMENTS_SHOWN])
            for t in threats[-_PASSAGES_SHOWN:]
        ],
        links=[link.text for link in links],
        capability=case.capability,
        recipient=ShownRecipient(
            id=recipient.id,
            name=recipient.name,
            tier=recipient.tier,
            retention=recipient.retention,
            simulated=recipient.simulated,
        ),
        purpose=case.purpose,
        addressees=[addressee.text for addressee in case.addressees],
        questions=[plan.refusal.cause] if plan.refusal else [q.text for q in plan.questions[:MOST_SHOWN]],
        fields=fields[:MOST_SHOWN],
        more_fields=max(0, len(fields) - MOST_SHOWN),
        arguments=arguments[:_ARGUMENTS_SHOWN],
        more_characters=max(0, len(arguments) - _ARGUMENTS_SHOWN),
        asked=[
            [*p.field.id, p.minimized and p.minimized.minimizer] for p in shown if p.outcome is Outcome.ASKED
        ],
        refusals={answer.value: why for answer, why in refusals.items()},
        guesses=None if state.hostile else {field.token: field.value.plain for field in plan.guesses},
        refused=plan.refusal.code.value if plan.refusal else None,
        grant={
            "to": case.upstream.id,
            "agent": case.agent,
            "tool": case.tool.name,
            "purpose": case.purpose,
            "addressees": [a.fingerprint for a in (*case.addressees, *links)],
            "data": sorted({p.field.value.type for p in plan.fields if p.outcome is Outcome.ASKED}),
            "hosts": [host.id for host in case.hosts if host.tier is Tier.UNKNOWN and is_host(host.id)],
            **({"action": case.capability} if "action" in asked else {}),
        },
    )


def as_json(request: Request) -> JsonObject:
    times = {"made": timestamp(request.made_at), "expires": timestamp(request.expires_at)}
    details = {
        key: value for key, value in request.details.as_json().items() if key not in ("asked", "refusals")
    }
    details["guesses"] = list(request.details.guesses or ())
    offer = {"answers": answers_of(request), "notes": notes_of(request), "held": request.is_held}
    return {"id": request.id, "agent": request.agent, **times, **details, **offer}


def headline(request: Request) -> list[str]:
    """Who wants to do what, to whom and why."""
    details, recipient = request.details, request.details.recipient
    label = f"{recipient.name} ({recipient.tier}{', simulated' if recipient.simulated else ''})"
    retention = recipient.retention or "not stated"
    return [
        f"{request.agent} wants to call {details.tool} ({details.capability})",
        *(f"To: {json.dumps(addressee, ensure_ascii=False)[1:-1]}" for addressee in details.addressees),
        f"Recipient: {label}. Purpose: {details.purpose}. Retention: {retention}.",
        *(f"Why you are asked: {question}" for question in details.questions[:8]),
        *(f"Links to: {link!r}" for link in details.links),
        *(f"Found in a result of {p.tool}: {p.text!r}" for p in details.passages),
    ]


def as_text(request: Request) -> str:
    return "\n".join([*headline(request), *map(_field_line, request.details.fields), *footer(request)])


def _field_line(field: ShownField) -> str:
    where = f"{field.label} in {field.path}"
    if field.outcome == Outcome.MINIMIZED:
        return f"{where} (minimized, whatever you answer): {field.minimized!r}"
    if field.outcome == Outcome.WITHHELD:
        return f"{where} (withheld, whatever you answer)"
    smaller = f", or minimized: {field.minimized!r}" if field.minimized else ""
    return f"{where} ({field.outcome}): {field.exact!r}{smaller * (field.outcome == Outcome.ASKED)}"


def footer(request: Request) -> list[str]:
    details = request.details
    more = f" … and {details.more_characters} more characters" if details.more_characters else ""
    hidden = [f"… and {details.more_fields} more fields"] if details.more_fields else []
    return [*hidden, f"Arguments: {details.arguments}{more}", *notes_of(request)]


def _field(plan: FieldPlan, policy: Policy) -> ShownField:
    value, smaller = plan.field.value, plan.minimized
    return ShownField(
        path=plan.field.path,
        type=value.type,
        label=label_of(value.type),
        item=value.item,
        token=plan.field.token,
        outcome=plan.outcome,
        exact=_preview(value, policy),
        minimized=(smaller.text or _STAND_INS[smaller.stand_in or ""]) if smaller else None,
        rule=(plan.rules[0].title or plan.rules[0].id or "") if plan.rules else plan.reason,
    )


def _preview(value: Value, policy: Policy) -> str:
    """Show a value. The most sensitive are only hinted at, but for a word that may be no password at all."""
    is_plain_word = value.type == "secret.credential" and value.reach is Reach.NOWHERE and not value.item
    if policy.sensitivity(value.type) < 5 or is_plain_word:
        return value.plain
    return f"••••{value.plain[-4:]}" if value.type == "financial.card" and len(value.plain) > 8 else "••••"
