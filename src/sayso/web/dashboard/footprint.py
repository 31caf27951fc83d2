"""The footprint's page: who knows what, and asking them to forget it."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from sayso.doors.http.context import Body, Here
from sayso.firewall import Firewall
from sayso.owner import deletions
from sayso.owner.reports import disclosures, letters
from sayso.owner.reports.footprint import footprint, reveal_addressees, row_for
from sayso.store.repos.recipients import Deletion
from sayso.terms import JsonObject, Tier
from sayso.web.dashboard import rendering
from sayso.web.dashboard.rendering import page, part

router = APIRouter()
_PAGE = 40


class Named(Body):
    id: str


class LetterToSend(Named):
    to: str | None = None


@router.get("/footprint")
def footprint_page(here: Here, start: Annotated[int, Query(ge=0)] = 0) -> Response:
    firewall, behind = here.firewall, rendering.index_progress(here)
    report = None if behind else footprint(firewall.store, firewall.policy)
    rows = report["rows"] if report else []
    return page(
        here,
        "/footprint",
        behind=behind,
        report=report,
        groups=disclosures.GROUPS,
        rows=[row | {"holds": _holds(row)} for row in rows[start : start + _PAGE]],
        start=start,
        step=_PAGE,
        deletions=[_state(firewall, request) for request in deletions.listing(firewall)],
    )


@router.post("/dashboard/footprint/recipient")
def recipient_sheet(body: Named, here: Here) -> Response:
    """It shows an addressee's real name, which is recorded."""
    firewall = here.firewall
    row = row_for(firewall.store, firewall.policy, footprint(firewall.store, firewall.policy), body.id)
    reveal_addressees(firewall.store, {"rows": [row]}, firewall.clock())
    return part("recipient", row=row | {"holds": _holds(row)})


@router.post("/dashboard/deletions")
def draft(body: Named, here: Here) -> Response:
    """As `sayso forget`, it also ends the recipient's grants, aliases and cards."""
    request = deletions.draft(here.firewall, body.id)
    return _letter(here.firewall, request, deletions.revoke(here.firewall, request.recipient))


@router.post("/dashboard/deletions/read")
def read(body: Named, here: Here) -> Response:
    return _letter(here.firewall, deletions.get(here.firewall, body.id))


@router.post("/dashboard/deletions/send")
def send(body: LetterToSend, here: Here) -> JsonObject:
    return {"id": deletions.send(here.firewall, body.id, body.to).id}


@router.post("/dashboard/deletions/sent")
def mark_sent(body: Named, here: Here) -> JsonObject:
    return {"id": deletions.mark_sent(here.firewall, body.id).id}


@router.post("/dashboard/deletions/confirm")
def confirm(body: Named, here: Here) -> JsonObject:
    return {"id": deletions.confirm(here.firewall, body.id).id}


@router.post("/dashboard/deletions/eml")
def download(body: Named, here: Here) -> Response:
    request = deletions.get(here.firewall, body.id)
    headers = {"content-disposition": f'attachment; filename="{request.id}.eml"'}
    return Response(deletions.eml(here.firewall, request), headers=headers, media_type="message/rfc822")


def _holds(row: JsonObject) -> bool:
    """Whether there is anything to ask it to delete."""
    return bool(row["tier"] != Tier.SELF and letters.received(row))


def _state(firewall: Firewall, request: Deletion) -> JsonObject:
    return {
        "request": request,
        "status": deletions.status(request, firewall.clock()),
        "due": deletions.due_at(request),
    }


def _letter(firewall: Firewall, request: Deletion, revoked: deletions.Revoked | None = None) -> Response:
    firewall.record({"kind": "reveal", "deletion": request.id})
    return part(
        "letter", **_state(firewall, request), revoked=revoked, can_mail=firewall.policy.file.smtp is not None
    )
