"""`sayso graph`, and its commands that leave the graph as it is."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli import graph_edits
from sayso.cli.common import AsJson, Config, exit_invalid, group, inert, print_json, print_rows, tell
from sayso.cli.graph_edits import GraphPath, LogDir, locate, remember
from sayso.errors import InputError
from sayso.terms import ActionTier

if TYPE_CHECKING:
    from sayso.policy.graph import Graphs

app = group("Consent graphs: which actions are silent, visible, asked about or blocked.")
app.callback()(remember)
app.command()(graph_edits.init)


@app.command()
def check(
    context: typer.Context,
    domain: Annotated[str, typer.Argument(metavar="DOMAIN")],
    action: Annotated[str, typer.Argument(metavar="ACTION")],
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


app.command()(graph_edits.review)
app.command()(graph_edits.override)


@app.command()
def overrides(
    context: typer.Context, graph: GraphPath = None, log_dir: LogDir = None, as_json: AsJson = False
) -> None:
    """Show which actions the override log most often approves and denies."""
    from sayso.graph import get_override_stats, records
    from sayso.policy.graph.tiers import tally

    found = locate(context, graph, log_dir, None)
    if as_json:
        tallies = tally(records.overrides_in(found)).items()
        rows = [(*key, *(counts[name] for name in records.DECISIONS)) for key, counts in tallies]
        print_rows(("domain", "action", *records.DECISIONS), rows, "", as_json)
    else:
        print(inert(get_override_stats(found)))


app.command()(graph_edits.suggest)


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
    from sayso.policy.graph.tiers import is_too_deep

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
