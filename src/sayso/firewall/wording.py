"""A request in plain words, which the terminal, the dashboard and a client's dialog all show."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sayso.detect.injection import visible
from sayso.policy.case import Case
from sayso.policy.plan import Code, Outcome, Plan
from sayso.policy.tools import words_of
from sayso.records import RequestDetails, ShownField
from sayso.store.repos.requests import Request
from sayso.terms import Answer, Capability, Json, Purpose, Tier, label_of, listed
from sayso.tokens import TOKEN, canonical

GRANT_DAYS = 30
MUST_REPEAT = "The agent has stopped waiting. Once you have answered, it must repeat the call."
_REFUSED = (
    "This was refused, and nothing was sent. If the value is not private, say so, and it can be repeated."
)
_ANSWERING = {Answer.MINIMIZE: "Minimizing", Answer.ALLOW_ONCE: "Allowing it"}
_ACTIONS = {
    Capability.READ: "look something up in {server}",
    Capability.WRITE: "save something in {server}",
    Capability.DELETE: "delete something in {server}",
    Capability.SEND: "use “{tool}” in {server}",
    Capability.PAY: "make a payment through {server}",
    Capability.EXEC: "run a command on {server}",
}
_MESSAGE_WORDS = frozenset({"send", "reply", "forward", "post", "message", "mail", "email", "sms"})


def action_of(case: Case) -> str:
    """Say what a call does, to follow "wants to"."""
    tool, capability, server = case.tool, case.capability, case.upstream.name
    words, people = words_of(tool.name), listed((a.text for a in case.addressees if not a.host), 2)
    hosts = listed((host.name or host.id for host in case.hosts), 2)
    if capability is Capability.PAY and (case.amount or not tool.books):
        payment = f"pay {case.amount}" if case.amount else "make a payment"
        return f"{payment} to {people or hosts}" if case.addressees else f"{payment} through {server}"
    if tool.books:
        return f"make a booking with {hosts or server}"
    if tool.changes_access:
        return (
            f"give {people} access in {server}"
            if people
            else f"change a password or who has access in {server}"
        )
    if capability is Capability.EXEC and not hosts:
        if tool.sql:
            return f"run a statement that may change or destroy data in {server}"
        return f"run a command on {'your computer' if case.upstream.tier is Tier.SELF else server}"
    if capability in (Capability.DELETE, Capability.EXEC) or not case.addressees:
        return _ACTIONS[capability].format(server=hosts or server, tool=" ".join(words))
    if not people:
        acts = "type or click on" if tool.browser else "send something to"
        return f"{'open' if capability is Capability.READ else acts} {hosts}"
    if tool.published:
        return f"post in {people}"
    if capability is Capability.SEND and _MESSAGE_WORDS.intersection(words):
        return f"send a message to {people}"
    return f"use “{' '.join(words)}” in {server}, which reaches {people}"


def why_refused(plan: Plan) -> str:
    """Say why a call was refused over one of its values."""
    blocked = next(each for each in plan.fields if each.outcome is Outcome.BLOCKED)
    if blocked.code is not Code.HARD_LINE:
        return "a rule keeps this value from going there"
    if blocked.field.value.hard_line:
        return "passwords, keys, IDs and mental-health data stay on your own servers, and enter no command"
    return "nothing private goes to a site that you have not allowed for good, or to marketing"


def sentence(request: Request) -> str:
    """Say who wants to do what, and which private values would go exact."""
    details = request.details
    # Requests of an earlier release have no action.
    action = details.action or _ACTIONS[Capability(details.capability)].format(
        server=listed(details.addressees, 2) or details.recipient.name, tool=_tool(details)
    )
    what = _what([field for field in details.fields if field.outcome in ("asked", "shared", "blocked")])
    wants = "tried" if details.refused else "wants"
    return _one_line(f"{request.agent} {wants} to {action}{f', sharing {what}' if what else ''}.")


def reason(request: Request) -> str:
    """Give the one reason that matters most."""
    first = request.details.questions[0]
    return f"{first[0].upper()}{first[1:]}."


def promises(request: Request) -> dict[Answer, str]:
    """Say what each answer that lasts would cover."""
    details, grant = request.details, request.details.grant
    tool = f"“{_tool(details)}” in {details.recipient.name}" if grant.get("tool") else "the browser"
    kinds = listed(map(_plural_label, grant["data"]), 6)
    with_data = f", with any {kinds}" if kinds else ""
    if (most := grant.get("max_amount")) is not None:
        with_data += (
            f", paying up to {details.amount} each time" if most else ", where the call states no price"
        )
    elif grant.get("action") in (Capability.DELETE, Capability.EXEC):
        with_data += f", whatever it {'deletes' if grant['action'] == Capability.DELETE else 'runs'}"
    elif grant.get("action") == Capability.SEND and not details.addressees:
        with_data += ", whoever it reaches"
    whom = {Answer.ALLOW_ALWAYS: listed([*details.addressees, *details.links], 6)}
    if details.domain:
        whom[Answer.ALLOW_DOMAIN] = listed([f"everyone at {details.domain[0]}", *details.links], 6)
    lead, end = f"{request.agent} may use {tool}", f"{with_data}, unasked for {GRANT_DAYS} days."
    return {said: _one_line(f"{lead}{f' to reach {to}' if to else ''}{end}") for said, to in whom.items()}


def notes_of(request: Request) -> list[str]:
    """Say what the owner should know before they answer."""
    if request.details.refused:
        return [_REFUSED]
    refusals = (request.details.refusals or {}).items()
    notes = [f"{_ANSWERING[Answer(answer)]} would refuse the whole call: {why}." for answer, why in refusals]
    return notes if request.is_held else [*notes, MUST_REPEAT]


class Piece(NamedTuple):
    """A stretch of an argument, as the owner is shown it."""

    text: str
    outcome: str | None = None
    """What becomes of the private value that it stands for; None for the agent's own words."""


def content(details: RequestDetails) -> Iterator[tuple[str, list[Piece]]]:
    """Yield each argument as its reader would get it. Arguments that were cut short are one text."""
    try:
        arguments = json.loads(details.arguments)
    except ValueError:
        arguments = {"arguments": details.arguments.replace("\\n", "\n")}
    fields = {field.token: field for field in details.fields}
    for name, value in arguments.items():
        text, pieces, at = _as_read(value), [], 0
        for match in TOKEN.finditer(text):
            shown = Piece((details.values or {}).get(canonical(match), match[0]), "restored")
            if field := fields.get(canonical(match)):
                is_reduced = field.outcome in ("minimized", "withheld")
                shown = Piece((field.minimized or "[not sent]") if is_reduced else field.exact, field.outcome)
            pieces += [Piece(text[at : match.start()]), shown]
            at = match.end()
        yield name, [piece._replace(text=visible(piece.text)) for piece in (*pieces, Piece(text[at:]))]


def as_text(request: Request, answers: Iterable[str]) -> str:
    """Lay a request out for a terminal or a dialog, with what those of `answers` that last would cover."""
    details, recipient = request.details, request.details.recipient
    lines = [sentence(request), reason(request)]
    lines += [f"A result of {p.tool} said: {_one_line(p.text)}" for p in details.passages]
    lines += [f"To: {_one_line(addressee)}" for addressee in details.addressees]
    lines += [f"Links to: {_one_line(link)}" for link in details.links]
    facts = (
        f"Through: {recipient.name}{' (simulated)' * recipient.simulated}, with {details.tool}",
        f"Purpose: {details.purpose}" if details.purpose != Purpose.UNSPECIFIED else None,
        recipient.retention and f"Kept for: {recipient.retention}",
    )
    lines += [". ".join(filter(None, facts)) + ".", ""]
    for name, pieces in content(details):
        # The margin keeps an agent's text from passing for Sayso's own lines.
        first, *rest = "".join(piece.text for piece in pieces).split("\n")
        lines += [f"│ {_one_line(name)}: {first}", *(f"│   {line}" for line in rest)]
    if details.more_characters:
        lines.append(f"… and {details.more_characters} more characters")
    lines += ["", *map(_field_line, details.fields)]
    if details.more_fields:
        lines.append(f"… and {details.more_fields} more private values")
    lines += [
        f"{label(said, details)}: {text}" for said, text in promises(request).items() if said in answers
    ]
    return "\n".join([*lines, *notes_of(request)]).strip()


def label(said: Answer, details: RequestDetails) -> str:
    """Name an answer, as a button does."""
    if said is Answer.ALLOW_DOMAIN and details.domain:
        return f"Allow everyone at {details.domain[0]}"
    return (
        f"Allow for {GRANT_DAYS} days" if said is Answer.ALLOW_ALWAYS else said.replace("_", " ").capitalize()
    )


def _field_line(field: ShownField) -> str:
    what = f"{field.label[0].upper()}{field.label[1:]} “{_one_line(field.exact)}”"
    if field.outcome == "asked":
        return (
            f"{what}: {f'Minimize sends “{field.minimized}”' if field.minimized else 'has no smaller form'}."
        )
    fates = {"minimized": f"“{field.minimized}” goes in its place", "shared": "may go as it is"}
    return f"{what}: {fates.get(field.outcome, 'is not sent')}."


def _what(fields: list[ShownField]) -> str:
    """Name the values that would leave exactly. Only a saved item is known to be the owner's own."""
    found: dict[str, set[str]] = defaultdict(set)
    for field in (field for field in fields if not field.item):
        found[field.type].add(field.token)
    names = list(dict.fromkeys(f"your {field.label}" for field in fields if field.item))
    for data_type, tokens in found.items():
        one = label_of(data_type)
        one = f"{'an' if one[0] in 'aeiouAEIOU' else 'a'} {one}"
        names.append(one if len(tokens) == 1 else f"{len(tokens)} {_plural_label(data_type)}")
    return listed(names) + " kinds of data" * (len(names) > 3)


def _plural_label(data_type: str) -> str:
    head, of, rest = label_of(data_type).partition(" of ")
    if head.endswith(("data", "y")):
        return head if head.endswith("data") else f"{head[:-1]}ies"
    return f"{head}{'es' if head.endswith('s') else 's'}{of}{rest}"


def _tool(details: RequestDetails) -> str:
    return " ".join(words_of(details.grant.get("tool") or details.tool.partition(".")[2]))


def _as_read(value: Json) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ", ".join(value)
    if isinstance(value, dict):
        return "".join(f"\n{key}: " + _as_read(each).replace("\n", "\n  ") for key, each in value.items())
    return value.replace("\r\n", "\n") if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _one_line(text: str) -> str:
    return visible(text).replace("\n", "↵")
