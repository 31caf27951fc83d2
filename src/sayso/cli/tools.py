"""`sayso tools`."""

from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.common import (
    AsJson,
    Config,
    inert,
    listing_group,
    open_owner,
    print_json,
    print_rows,
    tell,
)

if TYPE_CHECKING:
    from sayso.owner import Owner
    from sayso.owner.connections import Pin

Tool = Annotated[str, typer.Argument(metavar="SERVER.TOOL")]


def list_tools(
    refresh: Annotated[bool, typer.Option("--refresh", help="Ask every upstream for its tools now.")] = False,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """List the tools that have been seen: pinned, changed, poisoned or blocked."""
    with open_owner(config) as owner:
        _discover(owner, refresh=refresh)
        pins = owner.tools.pins()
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
    from sayso.firewall.tools import difference

    with open_owner(config) as owner:
        _discover(owner)
        pins = owner.tools.review(tool)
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
    with open_owner(config) as owner:
        _discover(owner, tool)
        _show(owner.tools.approve(tool))
    print(inert(f"Approved {tool}."))


@app.command()
def block(tool: Tool, config: Config = None) -> None:
    """Hide a tool and refuse its calls, whatever its definition becomes."""
    with open_owner(config) as owner:
        _discover(owner, tool)
        owner.tools.switch(tool, on=False)
    print(inert(f"Blocked {tool}."))


def _discover(owner: "Owner", tool: str | None = None, *, refresh: bool = False) -> None:
    """Ask the upstreams that no client has listed yet for their tools, unless `tool` is known already."""
    if not any(pin.ref == tool for pin in owner.tools.pins()):
        for error in owner.tools.discover(refresh=refresh):
            tell(f"{error}.")


def _show(pin: "Pin") -> None:
    from sayso.firewall.tools import difference

    signals = f" ({', '.join(pin.signals)})" if pin.state == "poisoned" else ""
    print(inert("\n".join([f"{pin.ref} is {pin.state}{signals}", *difference(pin)])))
