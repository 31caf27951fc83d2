"""What a browser gets before it has shown that it is the owner's: the scripts, and an empty shell."""

from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from starlette.responses import PlainTextResponse, Response

from sayso.doors.http.access import BROWSER_HEADER, SIGN_IN, cookie_of
from sayso.web.context import Here
from sayso.web.dashboard.rendering import render

router = APIRouter()
Short = Annotated[str, Query(max_length=200)]
# Windows' registry may call a script plain text, so `mimetypes` will not do.
_MEDIA = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}


@router.get(SIGN_IN)
def sign_in(request: Request, here: Here, code: Short = "") -> Response:
    """Sign a browser in. It also stands in for each page, since following a link sends no key."""
    access = here.owner.access
    browser = access.sign_in(code) if code else None
    cookie = cookie_of(access, request.headers)
    is_known = bool(browser) or (BROWSER_HEADER not in request.headers and access.knows_browser(cookie))
    reply = render("entrance", key=browser and browser.key, is_known=is_known, had_code=bool(code))
    if browser:
        reply.set_cookie(
            access.cookie_name(request.headers["host"]),
            browser.cookie,
            max_age=browser.seconds,
            httponly=True,
            samesite="strict",
            secure="https" in (request.url.scheme, request.headers.get("x-forwarded-proto")),
        )
    elif not is_known:
        reply.status_code = 401
    return reply


@router.get(f"{SIGN_IN}/whose")
def whose(here: Here, challenge: Short) -> Response:
    """Shows Sayso's commands that this port is still theirs, before they send a link to it."""
    return PlainTextResponse(here.owner.access.proof(challenge))


@router.post("/dashboard/sign-out")
def sign_out(request: Request, here: Here) -> Response:
    access, reply = here.owner.access, Response(status_code=204)
    access.sign_out(cookie_of(access, request.headers))
    reply.delete_cookie(access.cookie_name(request.headers["host"]))
    return reply


@router.get("/static/{name}")
async def asset(name: str, request: Request) -> Response:
    if name not in _assets():
        raise HTTPException(404, "There is no such file.")
    content, tag = _assets()[name]
    headers = {"etag": tag, "cache-control": "no-cache"}
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_MEDIA[name.rpartition(".")[2]])


@cache
def _assets() -> dict[str, tuple[bytes, str]]:
    """Load the static files, each with its ETag."""
    found = (files(__package__) / "static").iterdir()
    contents = {file.name: file.read_bytes() for file in found if file.name.rpartition(".")[2] in _MEDIA}
    return {name: (content, f'"{sha256(content).hexdigest()[:16]}"') for name, content in contents.items()}
