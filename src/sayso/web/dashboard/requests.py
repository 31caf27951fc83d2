"""The cards of the waiting requests."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fastapi import APIRouter
from starlette.responses import Response

from sayso.firewall.requests import answers_of, notes_of
from sayso.owner.consent import Request
from sayso.records import RequestDetails, ShownField
from sayso.terms import Answer, JsonObject
from sayso.tokens import TOKEN, canonical
from sayso.web.context import Here
from sayso.web.dashboard import words
from sayso.web.dashboard.rendering import part

router = APIRouter()
_SHOWN = 12
_DEEDS = {
    "read": "read from",
    "write": "write to",
    "delete": "delete something in",
    "send": "send something to",
    "pay": "make a payment to",
    "exec": "run a command on",
}


class Piece(NamedTuple):
    """A stretch of an argument, as a card shows it."""

    text: str
    outcome: str | None = None
    """What becomes of the private value that it stands for; None for the agent's own words."""


@router.get("/dashboard/requests")
def cards(here: Here) -> Response:
    """Render the cards, oldest first, so that a new one never takes the place of the one being read."""
    now = here.firewall.clock()
    waiting = here.owner.requests.waiting()
    return part("requests", cards=[_card(request, now) for request in waiting[:_SHOWN]], count=len(waiting))


def _card(request: Request, now: float) -> JsonObject:
    details = request.details
    open_outcome = "blocked" if details.refused else "asked"
    asked = [field for field in details.fields if field.outcome == open_outcome]
    what = _what([field for field in details.fields if field.outcome in (open_outcome, "shared")])
    return {
        **vars(details),
        "id": request.id,
        "agent": request.agent,
        "deed": "send"
        if what and details.capability not in ("delete", "exec")
        else _DEEDS[details.capability],
        "what": what,
        "asked": asked,
        "settled": [field for field in details.fields if field not in asked and not details.refused],
        "guesses": list(details.guesses or ()),
        "whom": words.listed(details.addressees, 2) or details.recipient.name,
        "content": list(_content(details)),
        "has_smaller": any(field.minimized for field in asked)
        and Answer.MINIMIZE not in (details.refusals or ()),
        "answers": answers_of(request),
        "notes": notes_of(request),
        "is_held": request.is_held,
        "seconds": round(request.expires_at - now),
    }


def _what(fields: list[ShownField]) -> str:
    """Name the values that would leave exactly. Only a saved item is known to be the owner's own."""
    found: dict[str, set[str]] = defaultdict(set)
    for field in (field for field in fields if not field.item):
        found[field.label].add(field.token)
    names = list(dict.fromkeys(f"your {field.label}" for field in fields if field.item))
    for label, tokens in found.items():
        one = f"{'an' if label[0] in 'aeiouAEIOU' else 'a'} {label}"
        names.append(one if len(tokens) == 1 else f"{len(tokens)} {label} values")
    return words.listed(names) + " kinds of data" * (len(names) > 3)


def _content(details: RequestDetails) -> Iterator[tuple[str, list[Piece]]]:
    """Each argument, with its tokens spelled out. Arguments that were cut short are one text."""
    try:
        arguments = json.loads(details.arguments)
    except ValueError:
        arguments = {"": details.arguments}
    fields = {field.token: field for field in details.fields}
    for name, value in arguments.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        pieces, at = [], 0
        for match in TOKEN.finditer(text):
            field = fields.get(canonical(match))
            shown = Piece(match[0], "token")
            if field:
                is_minimized = field.outcome == "minimized"
                shown = Piece((field.minimized or "") if is_minimized else field.exact, field.outcome)
            pieces += [Piece(text[at : match.start()]), shown]
            at = match.end()
        yield name, [*pieces, Piece(text[at:])]
