"""`sayso serve`, which is also `sayso dashboard`, and `sayso token`."""

import os
import sys
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.chat import Demo, open_home
from sayso.cli.common import AllowHost, Bind, Config, OpenToLocal, open_without_policy
from sayso.cli.terminal import tell
from sayso.errors import InputError

if TYPE_CHECKING:
    from threading import Thread

    from sayso.app import App
    from sayso.owner import Owner
    from sayso.web.listener import Listener

_PORT = 8787
_BROWSER_SECONDS = 5


def serve(
    config: Config = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: 8787. 0 takes a free one.")
    ] = None,
    open_to_local: OpenToLocal = False,
    bind: Bind = None,
    allow_host: AllowHost = None,
    demo: Demo = False,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the sign-in link.")] = False,
    while_needed: Annotated[bool, typer.Option("--while-needed", hidden=True)] = False,
) -> None:
    """Serve the dashboard, the HTTP API, MCP and the model door. If they are up already, sign in there."""
    from sayso.web.listener import listen

    # A service or a script has no terminal, and wants no window.
    browses = not no_browser and (while_needed or sys.stderr.isatty() or "BROWSER" in os.environ)
    is_particular = port is not None or config or open_to_local or bind or allow_host
    with open_home(config, demo) as app:
        if is_particular or not _join(app.owner, browses):
            listener = listen(bind or "127.0.0.1", _PORT if port is None else port, allow_host or ())
            _serve(app, listener, browses, open_to_local=open_to_local, while_needed=while_needed)


def show_tour() -> None:
    from sayso.web.listener import listen

    tell("\nNext is the dashboard's tour, with a fictional person. Ctrl-C ends it.")
    with open_home(None, demo=True) as app:
        if not _join(app.owner, browses=True, page="/tour"):
            _serve(app, listen("127.0.0.1", 0), browses=True, page="/tour")


def _join(owner: "Owner", browses: bool, page: str = "/") -> bool:
    """Lead the owner to a server that is running, unless it is one that will end by itself."""
    from sayso.web import autostart

    url = autostart.running_url(owner)
    if url is None or autostart.was_autostarted(owner.home, url):
        return False
    tell(f"Sayso is already serving at {url}")
    if opening := _invite(owner, url, browses, page):
        opening.join(_BROWSER_SECONDS)
    return True


def _serve(
    app: "App",
    listener: "Listener",
    browses: bool,
    page: str = "/",
    *,
    open_to_local: bool = False,
    while_needed: bool = False,
) -> None:
    import anyio

    from sayso.web import autostart, server

    def ready() -> None:
        tell(f"Sayso is serving at {listener.url}")
        is_for_an_answer = while_needed and not app.owner.requests.count()
        first = autostart.fresh_answer(app.owner) if is_for_an_answer else None
        _invite(app.owner, listener.local_url, browses, first or page)

    server.tune(app.owner)
    app.firewall.announce = partial(autostart.notify_with_address, listener.local_url)
    anyio.run(
        partial(server.serve, app, listener, ready, open_to_local=open_to_local, while_needed=while_needed)
    )


def _invite(owner: "Owner", url: str, browses: bool, page: str) -> "Thread | None":
    from sayso.web import autostart

    link = partial(autostart.new_link, owner, url, page)
    tell(f"Sign in with this link, which works once: {link()}")
    # The browser gets a link of its own, so that the printed one still serves for another.
    return autostart.browse(link()) if browses and autostart.can_browse() else None


def token(
    renew: Annotated[
        bool, typer.Option("--renew", help="Replace it. The last one, and each sign-in, ends.")
    ] = False,
    link: Annotated[
        bool, typer.Option("--link", help="Print a sign-in link to the running dashboard.")
    ] = False,
    demo: Demo = False,
) -> None:
    """Print the owner token, for the HTTP API. Never give it to an agent."""
    from sayso.web import autostart

    with ExitStack() as stack:
        enter = stack.enter_context
        owner = enter(open_home(None, demo)).owner if demo else enter(open_without_policy())
        if renew:
            owner.access.renew_token()
        if not link:
            print(owner.access.token())
        elif url := autostart.running_url(owner):
            print(autostart.new_link(owner, url))
        else:
            raise InputError("No dashboard is running for this home. Start one with `sayso dashboard`.")
