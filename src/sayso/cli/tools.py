"""`sayso tools`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.common import AsJson, Config, inert, listing_group, open_firewall, print_json, print_rows, tell
from sayso.errors import UpstreamError

if TYPE_CHECKING:
    from sayso.firewall import Firewall
    from sayso.store.repos.pins import Pin

Tool = Annotated[str, typer.Argument(metavar="SERVER.TOOL")]


def list_tools(
    refresh: Annotated[bool, typer.Option("--refresh", help="Ask every upstream for its tools now.")] = False,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """List the tools that have been seen: pinned, changed, poisoned or blocked."""
    with open_firewall(config) as firewall:
        pins = _pins(firewall, refresh)
    rows = [(pin.ref, pin.state, ", ".join(pin.signals) if pin.state == "poisoned" else "") for pin in pins]
    print_rows(("tool", "state", "signals"), rows, "No tool has been seen.", as_json)


app = listing_group("Pinned tool definitions: list, compare, approve or block them.", list_tools)


@app.command()
def diff(
    tool: Annotated[
        str | None, typer.Argument(metavar="[SERVER.TOOL]", help="Default: all held back.")
    ] = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Show how a definition differs from its pin."""
    from sayso.firewall.tools import difference, find, note_reviewed

    with open_firewall(config) as firewall:
        pins = [pin for pin in _pins(firewall) if pin.state in ("changed", "poisoned")]
        if tool:
            with firewall.store.database.read() as connection:
                pins = [find(firewall.store, connection, tool)]
        note_reviewed(firewall.store, pins)
    if as_json:
        print_json(
            [{"tool": p.ref, "state": p.state, "signals": p.signals, "diff": difference(p)} for p in pins]
        )
        return
    for pin in pins:
        _show(pin)
    if not pins:
        print("No tool waits for review.")


@app.command()
def approve(tool: Tool, config: Config = None) -> None:
    """Accept a tool's definition and unblock it, unless it has changed again since `diff` showed it."""
    _show(_settle(tool, config, approve=True))
    print(inert(f"Approved {tool}."))


@app.command()
def block(tool: Tool, config: Config = None) -> None:
    """Hide a tool and refuse its calls, whatever its definition becomes."""
    _settle(tool, config, approve=False)
    print(inert(f"Blocked {tool}."))


def _settle(tool: str, config: Path | None, *, approve: bool) -> "Pin":
    from sayso.firewall.tools import settle

    with open_firewall(config) as firewall:
        if tool not in (pin.ref for pin in _stored(firewall)):
            _pins(firewall)
        return settle(firewall.store, tool, time.time(), approve=approve)


def _stored(firewall: "Firewall") -> "list[Pin]":
    with firewall.store.database.read() as connection:
        return firewall.store.pins.all(connection)


def _pins(firewall: "Firewall", refresh: bool = False) -> "list[Pin]":
    """The pins, after a first look at each upstream that no client has listed yet."""
    from sayso.firewall.tools import INSTRUCTIONS, observe

    store, policy = firewall.store, firewall.policy
    seen = {pin.server for pin in _stored(firewall)}
    for upstream in (u for u in policy.file.upstreams if refresh or u.id not in seen):
        from sayso.upstreams.connection import introduction_of

        try:
            tools, instructions = introduction_of(upstream, store)
        except UpstreamError as error:
            tell(f"{error}.")
            continue
        definitions = {**tools, **({INSTRUCTIONS: instructions} if instructions else {})}
        with store.database.write() as connection:
            observe(store, connection, upstream.id, definitions, time.time(), scan=policy.file.injection_scan)
    return _stored(firewall)


def _show(pin: "Pin") -> None:
    from sayso.firewall.tools import difference

    signals = f" ({', '.join(pin.signals)})" if pin.state == "poisoned" else ""
    print(inert("\n".join([f"{pin.ref} is {pin.state}{signals}", *difference(pin)])))
