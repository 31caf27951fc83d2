"""The footprint's page: who knows what, and asking them to forget it."""

from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from sayso.owner import deletions
from sayso.owner.deletions import Deletion
from sayso.owner.reports import disclosures, letters
from sayso.terms import JsonObject, Tier
from sayso.web.context import Here, Named, WebContext
from sayso.web.dashboard import rendering
from sayso.web.dashboard.rendering import page, part

router = APIRouter()
_PAGE = 40


class LetterToSend(Named):
    """A draft, and where to mail it."""

    to: str | None = None


@router.get("/footprint")
def footprint_page(here: Here, start: Annotated[int, Query(ge=0)] = 0) -> Response:
    behind = rendering.index_progress(here)
    report = None if behind else here.owner.reports.footprint()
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
        deletions=[_state(here, request) for request in here.owner.deletions.all()],
    )


@router.post("/dashboard/footprint/recipient")
def recipient_sheet(body: Named, here: Here) -> Response:
    """Show what one recipient knows, under an addressee's real name. That is recorded."""
    (row,) = here.owner.reports.footprint(body.id, names=True)["rows"]
    return part("recipient", row=row | {"holds": _holds(row)})


@router.post("/dashboard/deletions")
def draft(body: Named, here: Here) -> Response:
    """Draft a letter, and revoke the recipient's grants, aliases and cards."""
    request, revoked = here.owner.deletions.draft(body.id)
    return _letter(here, request.id, revoked)


@router.post("/dashboard/deletions/read")
def read(body: Named, here: Here) -> Response:
    return _letter(here, body.id)


@router.post("/dashboard/deletions/send")
def send(body: LetterToSend, here: Here) -> JsonObject:
    return {"id": here.owner.deletions.send(body.id, body.to)[0].id}


@router.post("/dashboard/deletions/sent")
def mark_sent(body: Named, here: Here) -> JsonObject:
    return {"id": here.owner.deletions.mark_sent(body.id).id}


@router.post("/dashboard/deletions/confirm")
def confirm(body: Named, here: Here) -> JsonObject:
    return {"id": here.owner.deletions.confirm(body.id).id}


@router.post("/dashboard/deletions/eml")
def download(body: Named, here: Here) -> Response:
    letter = here.owner.deletions.download(body.id)
    headers = {"content-disposition": f'attachment; filename="{body.id}.eml"'}
    return Response(letter, headers=headers, media_type="message/rfc822")


def _holds(row: JsonObject) -> bool:
    """Whether there is anything to ask it to delete."""
    return bool(row["tier"] != Tier.SELF and letters.received(row))


def _state(here: WebContext, request: Deletion) -> JsonObject:
    status = deletions.status(request, here.owner.clock())
    return {"request": request, "status": status, "due": deletions.due_at(request)}


def _letter(here: WebContext, request_id: str, revoked: deletions.Revoked | None = None) -> Response:
    state = _state(here, here.owner.deletions.read(request_id))
    return part("letter", **state, revoked=revoked, can_mail=here.firewall.policy.file.smtp is not None)
