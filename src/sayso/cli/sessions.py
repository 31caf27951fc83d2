"""`sayso sessions`."""

import sys
import time
from typing import Annotated

import typer

from sayso.cli.common import (
    AsJson,
    Config,
    inert,
    listing_group,
    open_firewall,
    open_store,
    print_json,
    print_table,
)
from sayso.errors import InputError
from sayso.terms import DEFAULT_AGENT

Passage = Annotated[str, typer.Argument(metavar="PASSAGE", help="Its id, from `sayso sessions`.")]
_NO_PASSAGE = "There is no passage with that id. `sayso sessions` shows them."


def list_sessions(as_json: AsJson = False) -> None:
    """List each session, its state and the passages that were taken out of its results."""
    from sayso.firewall import sessions

    found = []
    with open_store() as store, store.database.read() as connection:
        passages = store.passages.all(connection)
        for agent, conversation, state, *_ in sessions.listed(store, time.time()):
            own = [p for p in passages if (p.agent, p.conversation) == (agent, conversation)]
            listed = [{"id": p.id, "tool": p.tool, "signals": p.signals, "hostile": p.hostile} for p in own]
            found.append((agent, conversation, state, listed))
    header = ("agent", "conversation", "state", "passages")
    if as_json:
        print_json([dict(zip(header, row, strict=True)) for row in found])
        return
    rows = [
        (a, c or "-", state, ", ".join(f"{p['id']} ({p['tool']})" for p in ps)) for a, c, state, ps in found
    ]
    print_table(header, rows, "No agent has seen a result yet.")
    if any(row[3] for row in found):
        print("\nRead one with `sayso sessions show PASSAGE`. Then `release` it, or `reset` its session.")


app = listing_group("What agents have seen: read or release a passage, or reset a session.", list_sessions)


@app.command()
def show(passage_id: Passage, config: Config = None, as_json: AsJson = False) -> None:
    """Read a quarantined passage. Away from a terminal, its private values are redacted."""
    from sayso.detect.injection import visible

    with open_firewall(config) as firewall:
        with firewall.store.database.read() as connection:
            passage = next((p for p in firewall.store.passages.all(connection) if p.id == passage_id), None)
        if passage is None:
            raise InputError(_NO_PASSAGE)
        text = visible(passage.text) if sys.stdout.isatty() else firewall.redact(visible(passage.text))
        firewall.record({"kind": "reveal", "passage": passage.id})
    if as_json:
        print_json(
            {
                "id": passage.id,
                "tool": passage.tool,
                "signals": passage.signals,
                "score": passage.score,
                "text": text,
            }
        )
    else:
        print(
            inert(f"From {passage.tool}, score {passage.score:.2f} ({', '.join(passage.signals)}):\n{text}")
        )


@app.command()
def release(passage_id: Passage) -> None:
    """Call a passage a false alarm. Its source may show it, and it no longer makes a session hostile."""
    from sayso.firewall import sessions

    with open_store() as store, store.database.write() as connection:
        if not sessions.release(store, connection, [passage_id], time.time()):
            raise InputError(_NO_PASSAGE)
    print(f"Released {passage_id}.")


@app.command()
def reset(
    agent: Annotated[str, typer.Argument(metavar="AGENT")] = DEFAULT_AGENT,
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: all of the agent's.")
    ] = None,
) -> None:
    """Make a session clean again. Start a new conversation too: the model still has what it read."""
    from sayso.firewall import sessions

    with open_store() as store:
        sessions.reset(store, agent, conversation, time.time())
    print(f"Reset {agent}.")
