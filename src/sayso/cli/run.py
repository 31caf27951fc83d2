"""`sayso run` and `sayso hook`: the commands that a client starts."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sayso.cli.common import AllowHost, Bind, Config, OpenToLocal, check_name, policy_source
from sayso.cli.terminal import tell
from sayso.errors import InputError
from sayso.terms import DEFAULT_AGENT

if TYPE_CHECKING:
    from sayso.policy.model import Upstream
    from sayso.policy.policy import Policy


def run(
    command: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- COMMAND...]", help="One server to start and stand in for."),
    ] = None,
    config: Config = None,
    agent: Annotated[str, typer.Option(metavar="NAME", help="Whose tokens these are.")] = DEFAULT_AGENT,
    only: Annotated[
        str | None, typer.Option(metavar="ID", help="Serve one upstream, under its own tool names.")
    ] = None,
    transport: Annotated[
        Literal["stdio", "http", "sse"], typer.Option(case_sensitive=False, help="How clients connect.")
    ] = "stdio",
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="For http and sse. Default: 8765.")
    ] = None,
    open_to_local: OpenToLocal = False,
    bind: Bind = None,
    allow_host: AllowHost = None,
) -> None:
    """Serve the policy's MCP servers to a client, behind the firewall."""
    from sayso.cli import lean

    lean.prepare()
    import anyio

    from sayso.app import open_app
    from sayso.policy.validate import suggestion

    for name in (agent, only or agent):
        check_name(name)
    if transport == "stdio" and (port is not None or open_to_local or bind or allow_host):
        raise InputError("--port, --open-to-local, --bind and --allow-host go with --transport http or sse.")
    policies = policy_source(config, required=not command)
    policy = policies.current()
    if command:
        upstream = _wrapped(policy, command, only)
        policies.add(upstream)
        only = upstream.id
    elif not policy.upstreams:
        raise InputError(f"{policies.path} lists no upstreams. Add one, or use `sayso run -- COMMAND`.")
    elif only and only not in policy.upstreams:
        raise InputError(f"{policies.path} has no upstream `{only}`. {suggestion(only, policy.upstreams)}")

    async def on_stdio() -> None:
        lean.import_server_for_stdio()
        from sayso.doors.mcp.server import serve_stdio

        lean.settle()
        await serve_stdio(firewall, agent, only, wraps=bool(command))

    async def on_a_port() -> None:
        from sayso.doors.http.access import Access, Caller
        from sayso.doors.mcp.http import PATHS, mcp_app
        from sayso.web.listener import listen, serve

        lean.settle()
        listener = listen(bind or "127.0.0.1", 8765 if port is None else port, allow_host or ())
        access = Access(
            app.owner.access, listener.hosts, lambda _: Caller.AGENT, agent if open_to_local else None
        )
        async with mcp_app(firewall, transport, only, wraps=bool(command)) as routes:
            tell(f"Serving MCP at {listener.url}{PATHS[transport][0]}")
            await serve(access.around(routes), listener)

    def notify(title: str, body: str) -> None:
        from sayso.web import autostart

        autostart.start_and_notify(app.owner, title, body)

    def dashboard_url() -> str | None:
        from sayso.web import autostart

        return autostart.ensure_running(app.owner)

    with open_app(policies) as app:
        firewall = app.firewall
        firewall.announce, firewall.dashboard_url = notify, dashboard_url
        anyio.run(on_stdio if transport == "stdio" else on_a_port)


def _wrapped(policy: "Policy", command: list[str], only: str | None) -> "Upstream":
    """Build the upstream for `-- COMMAND`, with what the policy says of that id or that command."""
    from sayso.policy.model import Upstream
    from sayso.policy.policy import profile_name

    launch: dict[str, object] = {"command": command[0], "args": command[1:]}
    launch |= {"url": None, "headers": {}, "transport": None}
    for listed in policy.file.upstreams:
        if listed.id == only or (not only and [listed.command, *listed.args] == command):
            return listed.model_copy(update=launch)
    upstream = Upstream.model_validate({"id": "wrapped", **launch})
    # Origins belong to an id, so two different servers must not share one.
    digest = hashlib.sha256(ascii(command).encode()).hexdigest()[:6]
    return upstream.model_copy(update={"id": only or f"{profile_name(upstream) or 'server'}-{digest}"})


def hook(
    client: Annotated[Literal["claude-code", "cursor"], typer.Argument(metavar="claude-code|cursor")],
    config: Config = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose tokens these are. Default: the client's name.")
    ] = None,
    home: Annotated[Path | None, typer.Option(metavar="FOLDER", help="In place of SAYSO_HOME.")] = None,
) -> None:
    """Answer one event of a client's hooks, from stdin. `sayso adopt --hooks` sets this up."""
    # Only an unusual command line comes here. `main` runs a plain one before the other commands load.
    from sayso.doors.hooks.command import Options, run

    run(Options(client, str(config) if config else None, agent, str(home) if home else None))
