"""The ledger's page, and the sheet that explains one entry."""

import json
from datetime import UTC, date, datetime, time
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Path, Query
from pydantic import BaseModel, Field
from sqlalchemy import Connection
from starlette.responses import Response

from sayso.doors.http.context import Here
from sayso.errors import InputError
from sayso.owner.reports import exports, index
from sayso.owner.reports.index import Filter
from sayso.store import ledger
from sayso.terms import JsonObject
from sayso.web.dashboard import rendering
from sayso.web.dashboard.rendering import page, part

router = APIRouter()
Word = Annotated[str, Field(max_length=300, pattern=r"^[^\x00]*$")]
_PAGE = 50
_SEARCHED = 1000
_KINDS = (
    "call", "result", "mask", "restore", "request", "answer", "quarantine", "reveal", "grant", "policy",
    "vault", "pin", "host", "session", "deletion", "login", "list", "system", "model", "stand-in", "agent",
    "message", "text", "prompt", "diet", "expand", "evaluation", "override", "settings",
)  # fmt: skip
_VERDICTS = ("clean", "allowed", "minimized", "consented", "blocked")


class Wanted(BaseModel):
    kind: Word = ""
    verdict: Word = ""
    agent: Word = ""
    recipient: Word = ""
    type: Word = ""
    since: date | None = Field(default=None, ge=date(1970, 1, 1))
    before: int | None = None

    def as_filter(self) -> Filter:
        return Filter(
            [self.kind] if self.kind else (),
            agent=self.agent.strip() or None,
            recipient=self.recipient.strip() or None,
            verdict=self.verdict or None,
            data_type=self.type or None,
            since=datetime.combine(self.since, time(), UTC).timestamp() if self.since else None,
        )


@router.get("/ledger")
def ledger_page(here: Here, wanted: Annotated[Wanted, Query()]) -> Response:
    only, database = wanted.as_filter(), here.firewall.store.database
    behind = rendering.index_progress(here) if only else None
    found = (
        {"entries": [], "total": 0, "next": None}
        if behind
        else index.page(database, only, wanted.before, _PAGE)
    )
    query = urlencode(wanted.model_dump(exclude_defaults=True, exclude={"before"}))
    facts = {"wanted": wanted, "query": query, "kinds": sorted(_KINDS), "verdicts": _VERDICTS}
    return page(here, "/ledger", behind=behind, **facts, **found)


@router.get("/dashboard/entries/{seq}")
def entry_sheet(here: Here, seq: Annotated[int, Path(ge=1, le=2**62)]) -> Response:
    database, policy = here.firewall.store.database, here.firewall.policy
    with database.read() as connection:
        entry, is_last = _entry(connection, seq), seq == ledger.last_seq(connection)
    related = [entry]
    if entry.get("call") and not rendering.index_progress(here):
        related = index.page(database, Filter(call=entry["call"]), limit=_PAGE)["entries"][::-1]
    return part(
        "entry",
        entry=entry,
        is_last=is_last,
        related=related,
        policy=policy,
        rules={rule.id: rule.title for rule in (*policy.listed_rules, *policy.tightenings)},
    )


@router.post("/dashboard/ledger/verify")
def verify(here: Here) -> Response:
    store = here.firewall.store
    store.signer.try_to_sign()
    return part("verdict", verdict=exports.verify(store.home), forged=None)


@router.post("/dashboard/ledger/tamper")
def tamper(here: Here) -> Response:
    """Verifies a copy of the ledger's start, in which one entry has been moved back a year."""
    with here.firewall.store.database.read() as connection:
        early = ledger.following(connection, 0, _SEARCHED)
    if not early:
        raise InputError("The ledger is empty, so there is nothing to change.")
    target = next((entry for entry in early if entry["kind"] == "call"), early[0])
    forged = target | {"time": f"{int(target['time'][:4]) - 1}{target['time'][4:]}"}
    copy = [forged if entry is target else entry for entry in early]
    return part(
        "verdict", verdict=exports.verify_export(json.dumps(one).encode() for one in copy), forged=forged
    )


def _entry(connection: Connection, seq: int) -> JsonObject:
    for entry in list(ledger.entries(connection, seq - 1, seq)):
        return entry
    raise HTTPException(404, "The ledger has no entry with that number.")
