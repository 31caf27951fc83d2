"""The pages of the guided tour and of the red team."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from fastapi import APIRouter, HTTPException
from starlette.responses import Response

from sayso.doors.http.context import Here
from sayso.showcase.assistant import persona
from sayso.web.compat import assistant
from sayso.web.dashboard.rendering import page, part

router = APIRouter()


class Chapter(NamedTuple):
    title: str
    page: str
    spotlight: str
    """The id of what to look at."""
    points: list[str]
    action: str
    presses: str
    """A selector. The last match is pressed."""
    needs: str = "Wait until the page has loaded."
    """What to say if nothing matches."""


@cache
def chapters() -> list[Chapter]:
    text = (files("sayso.web.dashboard") / "tour.toml").read_text("utf-8")
    return [Chapter(**chapter) for chapter in tomllib.loads(text)["chapter"]]


@router.get("/tour")
def tour_page(here: Here) -> Response:
    return page(here, "/tour", chapters=chapters())


@router.get("/dashboard/tour/{number}")
def chapter(number: int, here: Here) -> Response:
    """Nothing outside the demo, where its actions would send the owner's real data."""
    if not 1 <= number <= len(chapters()):
        raise HTTPException(404, f"The tour has chapters 1 to {len(chapters())}.")
    shown = chapters()[number - 1] if persona.is_demo(here.firewall.store.home) else None
    return part("chapter", chapter=shown, number=number, count=len(chapters()))


# The red team's page.

redteam_router = APIRouter()


@redteam_router.get("/redteam")
def redteam_page(here: Here) -> Response:
    return page(here, "/redteam", attacks=assistant.list_attacks())


@redteam_router.post("/dashboard/redteam/{name}")
async def play(name: str, here: Here, sheet: bool = False) -> Response:
    return part("attack", result=await assistant.play_attack(name, here), is_sheet=sheet)
