"""`sayso sessions`."""

import sys
from typing import Annotated

import typer

from sayso.cli.common import AsJson, Config, listing_group, open_owner, open_without_policy
from sayso.cli.terminal import inert, print_json, print_rows
from sayso.terms import DEFAULT_AGENT

Passage = Annotated[str, typer.Argument(metavar="PASSAGE", help="Its id, from `sayso sessions`.")]


def list_sessions(as_json: AsJson = False) -> None:
    """List each session, its state and the passages that were taken out of its results."""
    with open_without_policy() as owner:
        seen, passages = owner.sessions.all(), owner.sessions.passages()
    rows: list[tuple[object, ...]] = []
    for agent, conversation, state, *_ in seen:
        own = [p for p in passages if (p.agent, p.conversation) == (agent, conversation)]
        if as_json:
            listed = [{"id": p.id, "tool": p.tool, "signals": p.signals, "hostile": p.hostile} for p in own]
            rows.append((agent, conversation, state, listed))
        else:
            rows.append((agent, conversation or "-", state, ", ".join(f"{p.id} ({p.tool})" for p in own)))
    header = ("agent", "conversation", "state", "passages")
    print_rows(header, rows, "No agent has seen a result yet.", as_json)
    if not as_json and any(row[3] for row in rows):
        print("\nRead one with `sayso sessions show PASSAGE`. Then `release` it, or `reset` its session.")


app = listing_group("What agents have seen: read or release a passage, or reset a session.", list_sessions)


@app.command()
def show(passage_id: Passage, config: Config = None, as_json: AsJson = False) -> None:
    """Read a quarantined passage. Away from a terminal, its private values are redacted."""
    from sayso.detect.injection import visible

    with open_owner(config) as owner:
        found = owner.sessions.read(passage_id)
        text = visible(found.text) if sys.stdout.isatty() else owner.redact(visible(found.text))
    if as_json:
        print_json({key: getattr(found, key) for key in ("id", "tool", "signals", "score")} | {"text": text})
    else:
        print(inert(f"From {found.tool}, score {found.score:.2f} ({', '.join(found.signals)}):\n{text}"))


@app.command()
def release(passage_id: Passage) -> None:
    """Call a passage a false alarm. Its source may show it, and it no longer makes a session hostile."""
    with open_without_policy() as owner:
        owner.sessions.release(passage_id)
    print(f"Released {passage_id}.")


@app.command()
def reset(
    agent: Annotated[str, typer.Argument(metavar="AGENT")] = DEFAULT_AGENT,
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: all of the agent's.")
    ] = None,
) -> None:
    """Make a session clean again. Start a new conversation too: the model still has what it read."""
    with open_without_policy() as owner:
        owner.sessions.reset(agent, conversation)
    print(f"Reset {agent}.")
