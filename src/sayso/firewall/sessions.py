"""Keeps each session's state: what it has seen, and what the owner has said in it."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sayso.errors import InputError
from sayso.policy.case import HostilePassage, Session
from sayso.records import PromptEntry, SessionEntry
from sayso.store import Transaction, ledger
from sayso.store.repos.sessions import Kind
from sayso.store.store import Store
from sayso.terms import SessionState

RECENT_SECONDS = 86_400
LONGEST_PROMPT = 100_000


class Seen(NamedTuple):
    """A session, as the owner's list shows it."""

    agent: str
    conversation: str
    state: SessionState
    first_at: float
    last_at: float


def session_of(store: Store, connection: Transaction, agent: str, conversation: str, now: float) -> Session:
    """Read a session's state. A call with no conversation takes the worst of the agent's recent ones."""
    # Without a conversation to end, words stop vouching after a day. The door that heard them may
    # know the conversation where the one that carries the call does not.
    notes = store.sessions.bearing_on(connection, agent, conversation, now - RECENT_SECONDS)
    recent = {"", conversation, *(note.conversation for note in notes)}
    threats = [t for t in store.passages.hostile(connection, agent) if t.conversation in recent]
    exposed = any(note.kind is Kind.EXPOSED for note in notes)
    return Session(
        SessionState.HOSTILE if threats else SessionState.EXPOSED if exposed else SessionState.CLEAN,
        tuple(HostilePassage(t.id, t.tool, t.signals, t.text) for t in threats),
        tuple(note.text for note in notes if note.kind is Kind.PROMPT),
        frozenset(note.digest for note in notes if note.kind is Kind.SOURCE),
    )


def listed(store: Store, now: float) -> list[Seen]:
    """Return the sessions that have seen a result."""
    found = []
    with store.database.read() as connection:
        for agent in store.sessions.agents(connection):
            times = defaultdict(list)
            for note in store.sessions.notes(connection, agent, Kind.SOURCE):
                times[note.conversation].append(note.at)
            for conversation, at in sorted(times.items()):
                state = session_of(store, connection, agent, conversation, now).state
                found.append(Seen(agent, conversation, state, min(at), max(at)))
    return found


def hear(store: Store, agent: str, conversation: str, prompt: str, now: float) -> None:
    if len(prompt) > LONGEST_PROMPT:
        raise InputError(
            f"A prompt of over {LONGEST_PROMPT} characters was not typed. Pass the typed words only."
        )
    with store.database.write() as connection:
        store.sessions.forget(connection, agent, Kind.PROMPT, now - 30 * RECENT_SECONDS)
        store.sessions.note(
            connection, (agent, conversation), Kind.PROMPT, [store.sessions.digest(prompt)], now, prompt
        )
        ledger.append(connection, now, PromptEntry(agent=agent, conversation=conversation or None))


def expose(store: Store, agent: str, conversation: str, now: float) -> None:
    """Mark as exposed a conversation that starts with what an earlier one read."""
    with store.database.write() as connection:
        store.sessions.note(connection, (agent, conversation), Kind.EXPOSED, [""], now)


def page_of(store: Store, connection: Transaction, agent: str, server: str) -> str | None:
    digest = store.sessions.digest(server)
    return next(
        (n.text for n in store.sessions.notes(connection, agent, Kind.PAGE) if n.digest == digest), None
    )


def reset(store: Store, agent: str, conversation: str | None, now: float) -> None:
    with store.database.write() as connection:
        if agent not in store.sessions.agents(connection):
            raise InputError("That agent has no session. `sayso sessions` shows them.")
        store.sessions.reset(connection, agent, conversation)
        store.passages.reset(connection, agent, conversation)
        ledger.append(connection, now, SessionEntry(event="reset", agent=agent, conversation=conversation))


def release(store: Store, connection: Transaction, passage_ids: Collection[str], now: float) -> int:
    """Call passages a false alarm: their source may show them from now on. Returns how many there were."""
    chosen = [passage for passage in store.passages.all(connection) if passage.id in passage_ids]
    for passage in chosen:
        store.passages.release(connection, passage.digest)
        entry = SessionEntry(event="released", agent=passage.agent, tool=passage.tool, passage=passage.id)
        ledger.append(connection, now, entry)
    return len(chosen)
