"""Turns templates into replies. What a template prints is text, with hidden characters spelled out."""

from functools import cache
from typing import NamedTuple

from anyio import from_thread
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

from sayso import __version__
from sayso.detect.injection import visible
from sayso.doors.http.context import Gateway
from sayso.errors import StoreError
from sayso.owner.reports import index
from sayso.showcase.assistant import persona
from sayso.store import ledger
from sayso.store.db.database import Database
from sayso.threads import in_thread
from sayso.web.dashboard import words
from sayso.web.dashboard.words import entry_in_words


class Page(NamedTuple):
    name: str
    title: str


PAGES = {
    "/": Page("overview", "Overview"),
    "/footprint": Page("footprint", "Footprint"),
    "/vault": Page("vault", "Vault"),
    "/policies": Page("policies", "Policies"),
    "/ledger": Page("ledger", "Ledger"),
    "/connections": Page("connections", "Connections"),
    "/redteam": Page("redteam", "Red team"),
    "/settings": Page("settings", "Settings"),
    "/tour": Page("tour", "Tour"),
}


def page(here: Gateway, path: str, /, **facts: object) -> HTMLResponse:
    firewall = here.firewall
    shell: dict[str, object] = {"path": path, "title": PAGES[path].title, "policy": firewall.policy}
    shell["is_demo"] = persona.is_demo(firewall.store.home)
    return render(f"pages/{PAGES[path].name}", **shell, policy_fault=firewall.policies.fault, **facts)


def part(name: str, /, **facts: object) -> HTMLResponse:
    return render(f"parts/{name}", **facts)


def render(name: str, /, **facts: object) -> HTMLResponse:
    text = _templates().get_template(f"{name}.html").render(facts)
    return HTMLResponse(text.encode("utf-8", "replace"))


def prepare() -> None:
    """Compile every template, so that no first visit waits for that."""
    for name in _templates().list_templates():
        _templates().get_template(name)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("sayso.web.dashboard"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals |= {"pages": PAGES, "version": __version__, "words": words}
    templates.filters |= {"told": entry_in_words, **words.FILTERS}
    return templates


def _shown(value: object) -> object:
    """A right-to-left mark in an address could make it read as another."""
    if (
        isinstance(value, str)
        and not isinstance(value, Markup)
        and not (value.isascii() and value.isprintable())
    ):
        return visible(value.replace("\r\n", "\n"))
    return "" if value is None else value


# Keeps pages from waiting for the ledger's index, which after a long absence is far behind.

_WORTH_WAITING_FOR = 500
_UNDER_WAY: set[Database] = set()
_FAULTS: dict[Database, StoreError] = {}


class IndexProgress(NamedTuple):
    done: int
    total: int


def index_progress(here: Gateway) -> IndexProgress | None:
    """None once the index is up to date; until then, it is being built. Call it in a route's thread."""
    database = here.firewall.store.database
    with database.read() as connection:
        reached, total = index.reached(connection), ledger.last_seq(connection)
        done = reached.seq if ledger.hash_at(connection, reached.seq) == reached.hash else 0
    if total - done <= _WORTH_WAITING_FOR:
        index.catch_up(database)
        return None
    if fault := _FAULTS.pop(database, None):
        raise fault
    from_thread.run_sync(here.tasks.start_soon, _catch_up, database)
    return IndexProgress(done, total)


async def _catch_up(database: Database) -> None:
    if database in _UNDER_WAY:
        return
    _UNDER_WAY.add(database)
    try:
        await in_thread(index.catch_up, database, lambda *_: from_thread.check_cancelled())
    except StoreError as fault:
        _FAULTS[database] = fault
    finally:
        _UNDER_WAY.discard(database)
