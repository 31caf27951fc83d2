"""The `sayso graph` commands with which the owner makes a graph and keeps it true."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.common import (
    AsJson,
    Config,
    inert,
    open_without_policy,
    policy_source,
    print_json,
    tell,
)
from sayso.errors import InputError, SaysoError, UpstreamError

if TYPE_CHECKING:
    from sayso.graph import ConsentGraphConfig

GraphPath = Annotated[
    Path | None,
    typer.Option(
        "--graph",
        metavar="FILE",
        help="Default: CONSENTGRAPH_GRAPH_PATH, else the policy's graph, "
        "else ~/.consentgraph/consent-graph.json.",
    ),
]
LogDir = Annotated[
    Path | None,
    typer.Option(
        "--log-dir", metavar="DIR", help="Default: CONSENTGRAPH_LOG_DIR, else ~/.consentgraph/logs."
    ),
]


def remember(context: typer.Context, graph: GraphPath = None, log_dir: LogDir = None) -> None:
    """Keep --graph and --log-dir, which ConsentGraph takes before the command's name."""
    context.obj = (graph, log_dir)


def locate(
    context: typer.Context,
    graph: Path | None,
    log_dir: Path | None,
    config: Path | None,
    *,
    warn: bool = False,
) -> "ConsentGraphConfig":
    """Find the graph and the logs. With `warn`, say so if the graph is missing."""
    from sayso.adapters.graph_file import exists
    from sayso.graph.config import GRAPH_VARIABLE, from_environment

    early_graph, early_log_dir = context.obj
    found = from_environment()
    named = graph or early_graph or os.environ.get(GRAPH_VARIABLE)
    # A policy that was named is read even if it is not needed, so that a wrong path is never ignored.
    enforced = graph_of_policy(config) if config or not named else None
    found.graph_path = named or enforced or found.graph_path
    found.log_dir = log_dir or early_log_dir or found.log_dir
    if warn and not exists(path := found.graph_file()):
        tell(f"There is no graph at {path}, so every action is FORCED. Make one with `sayso graph init`.")
    return found


def graph_of_policy(config: Path | None) -> Path | None:
    """The graph that the policy names. It is not loaded: it may be the one to make or mend."""
    from sayso.adapters.policy_file import load_yaml, read_bytes
    from sayso.home import Home

    path = (config or Home.locate().policy).expanduser().resolve()
    document = load_yaml(read_bytes(path), path) if config or path.exists() else None
    named = document.get("graph") if isinstance(document, dict) else None
    return path.parent / Path(named).expanduser() if isinstance(named, str) else None


class Decision(StrEnum):
    """What the owner decided on an action."""

    APPROVED = "approved"
    DENIED = "denied"
    MODIFIED = "modified"


def init(
    context: typer.Context,
    from_policy: Annotated[
        bool, typer.Option("--from-policy", help="Start the policy's upstreams, and list their tools.")
    ] = False,
    graph: GraphPath = None,
    log_dir: LogDir = None,
    config: Config = None,
) -> None:
    """Write a first graph. Exits 1 if there is one."""
    from sayso.adapters.graph_file import exists
    from sayso.graph import edits

    path = locate(context, graph, log_dir, config).graph_file()
    if exists(path):
        raise SaysoError(f"{path} already exists. Edit it, or name another file with --graph.")
    enforced = graph_of_policy(config) if from_policy else None
    awaited = enforced is not None and enforced.resolve() == path.resolve()
    edits.create(path, _draft(config, path if awaited else None) if from_policy else edits.starter())
    print(f"Created {path}. Check its lists, then run `sayso graph review`.")
    if from_policy and not awaited:
        print(f"To enforce it, put this in the policy: graph: {path.resolve()}")


def review(
    context: typer.Context, graph: GraphPath = None, log_dir: LogDir = None, config: Config = None
) -> None:
    """Mark the graph as reviewed today. The rest of the file stays as it is."""
    from sayso.adapters.graph_file import read_graph
    from sayso.graph import edits, records
    from sayso.graph.consent import today

    file, date = read_graph(locate(context, graph, log_dir, config).graph_file()), today()
    with records.recorder.firewall():  # a store that will not open stops the edit
        edits.stamp_review(file, date)
        records.record_edit("graph reviewed")
    print(f"Marked {file.path} as reviewed on {date}.")


def override(
    context: typer.Context,
    domain: Annotated[str, typer.Argument(metavar="DOMAIN")],
    action: Annotated[str, typer.Argument(metavar="ACTION")],
    decision: Annotated[Decision, typer.Argument(metavar="approved|denied|modified", case_sensitive=False)],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the override log.")] = "",
    graph: GraphPath = None,
    log_dir: LogDir = None,
) -> None:
    """Record a decision that you made on an action. It changes no tier, and counts for `suggest`."""
    from sayso.graph import log_override

    log_override(domain, action, reason, decision.value, locate(context, graph, log_dir, None))
    print(inert(f"Recorded {domain}/{action} as {decision}."))


def suggest(
    context: typer.Context,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[DOMAIN/ACTION...]", help="Default: all.")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Make these changes to the graph.")] = False,
    graph: GraphPath = None,
    log_dir: LogDir = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Show the changes that your answers and overrides point to."""
    from sayso.adapters.graph_file import read_graph
    from sayso.graph import edits, records
    from sayso.graph.records import answers_in
    from sayso.home import Home
    from sayso.policy.graph.tiers import ENOUGH, suggestions, tally

    found = locate(context, graph, log_dir, config)
    file, policy = read_graph(found.graph_file()), policy_source(config).current()
    decisions = list(records.overrides_in(found))
    # Answers that were given under another graph say nothing about this one.
    if policy.graph_path in (None, str(file.path.resolve())):
        decisions += answers_in(Home.locate(), policy)
    chosen = [s for s in suggestions(file.graph, tally(decisions)) if not names or s.name in names]
    if unknown := sorted(set(names or ()) - {s.name for s in chosen}):
        raise InputError(
            inert(f"Nothing is suggested for {unknown[0]}. `sayso graph suggest` shows what is.")
        )
    if apply and chosen:
        with records.recorder.firewall():  # a store that will not open stops the edit
            edits.apply(file, chosen)
            for change in chosen:
                records.record_edit(
                    f"action made {change.move_to}", domain=change.domain, action=change.action
                )
    if as_json:
        print_json([{**change._asdict(), "applied": apply} for change in chosen])
        return
    for change in chosen:
        print(
            inert(f"{change.name} is now {change.move_to}." if apply else f"{change.name}: {change.question}")
        )
    if not chosen:
        print(f"Nothing to suggest. That takes {ENOUGH} answers on one action, and none against them.")
    elif not apply:
        tell("Nothing was changed. Add --apply for all of these, or --apply DOMAIN/ACTION for one.")


def _draft(config: Path | None, awaited: Path | None) -> str:
    from sayso.graph import edits

    # A policy that already names the new graph loads only with a file there. An empty graph allows nothing.
    if awaited:
        edits.create(awaited, "{}")
    try:
        policy = policy_source(config, required=True).current()
    finally:
        if awaited:
            awaited.unlink()
    if not policy.upstreams:
        raise InputError("The policy lists no upstreams. Add one, or leave out --from-policy.")
    tools = {}
    with open_without_policy() as owner:
        for upstream in policy.file.upstreams:
            try:
                tools[upstream.id] = owner.tools.offered_by(upstream).values()
            except UpstreamError as error:
                tell(f"warning: {error}. It is left out, so each of its calls will ask.")
    if not tools:
        raise UpstreamError(
            "No upstream started, so nothing was written. Check their commands in the policy."
        )
    return edits.draft(policy, tools)
