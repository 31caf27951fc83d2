"""`sayso graph`: checks, makes and edits consent graphs."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sayso.cli.common import AsJson, Config, group, open_without_policy, policy_source
from sayso.cli.terminal import exit_invalid, inert, print_json, print_rows, tell
from sayso.errors import InputError, SaysoError, UpstreamError
from sayso.home import Home
from sayso.terms import ActionTier

if TYPE_CHECKING:
    from sayso.graph import ConsentGraphConfig
    from sayso.policy.graph import Graphs

app = group("Consent graphs: which actions are silent, visible, asked about or blocked.")


_USUAL_GRAPH = "CONSENTGRAPH_GRAPH_PATH, else the policy's graph, else ~/.consentgraph/consent-graph.json"
_USUAL_LOGS = "CONSENTGRAPH_LOG_DIR, else ~/.consentgraph/logs"
GraphPath = Annotated[Path | None, typer.Option("--graph", metavar="FILE", help=f"Default: {_USUAL_GRAPH}.")]
LogDir = Annotated[Path | None, typer.Option("--log-dir", metavar="DIR", help=f"Default: {_USUAL_LOGS}.")]
Domain = Annotated[str, typer.Argument(metavar="DOMAIN")]
Action = Annotated[str, typer.Argument(metavar="ACTION")]
Decision = Literal["approved", "denied", "modified"]


@app.callback()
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

    path = (config or Home.locate().policy).expanduser().resolve()
    document = load_yaml(read_bytes(path), path) if config or path.exists() else None
    named = document.get("graph") if isinstance(document, dict) else None
    return path.parent / Path(named).expanduser() if isinstance(named, str) else None


@app.command()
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


@app.command()
def check(
    context: typer.Context,
    domain: Domain,
    action: Action,
    confidence: Annotated[float, typer.Option("--confidence", "-c", help="From 0 to 1.")] = 0.85,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit 1 for FORCED and BLOCKED.")] = False,
    graph: GraphPath = None,
    log_dir: LogDir = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The policy. Default: policy.yaml in Sayso's home.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Give an action's tier, and record that. `sayso explain` shows what a call through Sayso gets."""
    from sayso.graph.consent import evaluate

    found = locate(context, graph, log_dir, config, warn=True)
    reply = evaluate(domain, action, confidence, found)
    if as_json:
        print_json(reply)
    else:
        print(inert(f"{domain}/{action} (confidence={confidence}) → {reply['tier']}\n  {reply['guidance']}"))
    if exit_code and reply["tier"] in (ActionTier.FORCED, ActionTier.BLOCKED):
        raise typer.Exit(1)


@app.command()
def summary(
    context: typer.Context,
    graph: GraphPath = None,
    log_dir: LogDir = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Show each domain's lists."""
    from sayso.graph.consent import get_consent_summary, read

    found = locate(context, graph, log_dir, config, warn=True)
    if as_json:
        print_json(read(found).graph.model_dump(exclude_none=True))
    else:
        print(inert(get_consent_summary(found)))


@app.command()
def validate(
    context: typer.Context,
    graph: GraphPath = None,
    log_dir: LogDir = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Check the graph and its delegates' graphs. Exits 1 if it is missing or invalid."""
    from sayso.adapters.graph_file import load_graphs
    from sayso.graph.consent import today
    from sayso.policy.graph import review_status

    path = locate(context, graph, log_dir, config).graph_file()
    try:
        graphs = load_graphs(path)[0]
    except InputError as error:
        exit_invalid(error, as_json)
    root, warnings = graphs.root, _warnings(graphs)
    due, status = review_status(root, today())
    if as_json:
        decay = {"enabled": root.consent_decay.enabled, "due": due, "message": status}
        print_json({"ok": True, "warnings": warnings, "domains": len(root.domains), "decay": decay})
        return
    for warning in warnings:
        tell(inert(f"warning: {warning}"))
    print(f"Valid: {path}\n  {len(root.domains)} domain(s)")
    print(f"  Decay: enabled. {status}" if root.consent_decay.enabled else "  Decay: disabled")


@app.command()
def decay(
    context: typer.Context,
    graph: GraphPath = None,
    log_dir: LogDir = None,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Show whether the graph is due for review."""
    from sayso.graph import check_decay

    due, status = check_decay(locate(context, graph, log_dir, config, warn=True))
    if as_json:
        print_json({"due": due, "message": status})
    elif due:
        print(f"Review needed: {status}\n  SILENT is enforced as VISIBLE until you run `sayso graph review`.")
    else:
        print(status)


@app.command()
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


@app.command()
def override(
    context: typer.Context,
    domain: Domain,
    action: Action,
    decision: Annotated[Decision, typer.Argument(metavar="approved|denied|modified", case_sensitive=False)],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the override log.")] = "",
    graph: GraphPath = None,
    log_dir: LogDir = None,
) -> None:
    """Record a decision that you made on an action. It changes no tier, and counts for `suggest`."""
    from sayso.graph import log_override

    log_override(domain, action, reason, decision, locate(context, graph, log_dir, None))
    print(inert(f"Recorded {domain}/{action} as {decision}."))


@app.command()
def overrides(
    context: typer.Context, graph: GraphPath = None, log_dir: LogDir = None, as_json: AsJson = False
) -> None:
    """Show which actions the override log most often approves and denies."""
    from sayso.graph import get_override_stats, records
    from sayso.policy.graph import tally

    found = locate(context, graph, log_dir, None)
    if as_json:
        tallies = tally(records.overrides_in(found)).items()
        rows = [(*key, *(counts[name] for name in records.DECISIONS)) for key, counts in tallies]
        print_rows(("domain", "action", *records.DECISIONS), rows, "", as_json)
    else:
        print(inert(get_override_stats(found)))


@app.command()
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
    from sayso.policy.graph import ENOUGH, suggestions, tally

    found = locate(context, graph, log_dir, config)
    file, policy = read_graph(found.graph_file()), policy_source(config).current()
    decisions = list(records.overrides_in(found))
    # Answers that were given under another graph say nothing about this one.
    if policy.graph_path in (None, str(file.path.resolve())):
        decisions += records.answers_in(Home.locate(), policy)
    chosen = [s for s in suggestions(file.graph, tally(decisions)) if not names or s.name in names]
    if unknown := sorted(set(names or ()) - {s.name for s in chosen}):
        raise InputError(
            f"Nothing is suggested for {inert(unknown[0])}. `sayso graph suggest` shows what is."
        )
    if apply and chosen:
        with records.recorder.firewall():  # a store that will not open stops the edit
            edits.apply(file, chosen)
            for domain, action, move_to, *_ in chosen:
                records.record_edit(f"action made {move_to}", domain=domain, action=action)
    if as_json:
        print_json([{**change._asdict(), "applied": apply} for change in chosen])
        return
    for change in chosen:
        outcome = f" is now {change.move_to}." if apply else f": {change.question}"
        print(inert(change.name + outcome))
    if not chosen:
        print(f"Nothing to suggest. That takes {ENOUGH} answers on one action, and none against them.")
    elif not apply:
        tell("Nothing was changed. Add --apply for all of these, or --apply DOMAIN/ACTION for one.")


@app.command()
def mcp(
    context: typer.Context, graph: GraphPath = None, log_dir: LogDir = None, config: Config = None
) -> None:
    """Serve the `check_consent` tool on stdio."""
    from sayso.graph.mcp_server import serve

    serve(locate(context, graph, log_dir, config, warn=True))


@app.command()
def schema(graph: GraphPath = None, log_dir: LogDir = None) -> None:
    """Print the JSON Schema, for editors. It is the same for every graph."""
    from sayso.policy.graph.model import json_schema

    print(json.dumps(json_schema(), indent=1))


def _warnings(graphs: "Graphs") -> list[str]:
    """List what is valid, but probably not what the owner meant."""
    from sayso.policy.graph import is_too_deep

    root, found = graphs.root, []
    if root.metadata and root.metadata.last_reviewed and not root.last_reviewed:
        found.append("`metadata.last_reviewed` does not count for decay. Run `sayso graph review`.")
    for chain in graphs.chains:
        step, name = chain[-1], chain[-1].entry.agent_id
        if step.graph is None:
            found.append(f"`{name}` is blocked, since its graph {step.entry.graph_path} is missing.")
        elif is_too_deep(chain):
            found.append(f"the hand-off to `{name}` gives nothing: it is beyond `max_delegation_depth`.")
        else:
            for domain in step.entry.domains_allowed:
                if (lists := step.delegator.domains.get(domain)) is None:
                    found.append(f"`{name}` always asks in `{domain}`, which its delegator's graph lacks.")
                elif not lists.delegation_allowed:
                    found.append(f"`{name}` is not handed `{domain}`, which lacks `delegation_allowed`.")
    return list(dict.fromkeys(found))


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
