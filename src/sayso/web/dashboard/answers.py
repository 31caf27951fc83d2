"""The page that `sayso_show` links to. Its values are fetched only once, since each look is recorded."""

import re

from fastapi import APIRouter, Request
from markupsafe import Markup
from starlette.responses import Response

from sayso.doors.http.access import OPEN_ANSWER, is_local
from sayso.firewall.token_tools import PAGE
from sayso.tokens import TOKEN
from sayso.web import autostart
from sayso.web.context import Here, Named
from sayso.web.dashboard.rendering import page, part
from sayso.web.dashboard.sign_in import Short

router = APIRouter()
_PAUSE_SECONDS = 5


@router.get(PAGE)
def answers_page(here: Here, id: Short = "") -> Response:
    latest = [(one, _opening(one.text)) for one in here.owner.answers.latest()]
    return page(here, PAGE, latest=latest, wanted=id, answer=here.owner.answers.get(id))


def _opening(text: str) -> str:
    """An answer's first words, without values or Markdown's signs."""
    return " ".join(re.sub(r"[#*`|]|:?-{3,}:?", " ", TOKEN.sub("•••", text[:1000])).split())[:100] or "•••"


@router.get("/dashboard/answers/{answer_id}")
def answer(here: Here, answer_id: str) -> Response:
    return part("answer", html=Markup(here.owner.answers.read(answer_id)))


@router.post(OPEN_ANSWER)
def open_signed_in(body: Named, request: Request, here: Here) -> Response:
    """Open an answer in the owner's own browser, for one who followed its link and is not signed in.

    The sign-in link goes to the desktop, so the caller gains nothing, whoever it is.
    """
    found, now = here.owner.answers.get(body.id), here.owner.clock()
    if not (found and is_local(request.scope) and autostart.can_browse()):
        return Response(status_code=404)
    if now >= here.opened_at[0] + _PAUSE_SECONDS:
        here.opened_at.append(now)
        # Not the Host header: the caller could name an address at which it listens itself.
        host, port = request.scope["server"]
        address = f"{request.url.scheme}://{f'[{host}]' if ':' in host else host}:{port}"
        autostart.browse(autostart.new_link(here.owner, address, found.page))
    return Response(status_code=204)
