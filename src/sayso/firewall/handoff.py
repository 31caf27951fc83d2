"""Which of an agent's tools a later door judges, so that an earlier door leaves them alone.

Clients put their own prefixes before a tool's name, as in `mcp__files__read_file`. So a name that
holds its server counts at the end of a longer one, and a bare name only by itself.
"""

import re
from collections.abc import Collection, Iterable

from sayso.store.repos.sessions import Kind
from sayso.store.store import Store

LASTS_SECONDS = 86_400
"""A door that is gone must not leave its tools unjudged, so its word has to be renewed."""


def cover(
    store: Store, agent: str, now: float, *, bare: Iterable[str] = (), qualified: Iterable[str] = ()
) -> None:
    _note(store, (agent, ""), [*(f"={_plain(name)}" for name in bare), *map(_plain, qualified)], now)


def cover_all(store: Store, agent: str, conversation: str, now: float) -> None:
    """A client's hooks see every tool of this conversation."""
    _note(store, (agent, conversation), [f"*{conversation}"], now)


def covered(
    store: Store, agent: str, names: Collection[str], now: float, conversation: str | None = None
) -> set[str]:
    """Those of `names` that a door judges. With a conversation, that client's hooks count too."""
    hooks = [] if conversation is None else [f"*{conversation}"]
    digests = {name: set(map(store.sessions.digest, [*_spellings(name), *hooks])) for name in names}
    with store.database.read() as connection:
        notes = store.sessions.among(connection, agent, Kind.COVERED, set().union(*digests.values()))
    live = {note.digest for note in notes if note.at > now - LASTS_SECONDS}
    return {name for name in names if digests[name] & live}


def _note(store: Store, session: tuple[str, str], marks: list[str], now: float) -> None:
    with store.database.write() as connection:
        store.sessions.forget(connection, session[0], Kind.COVERED, now - LASTS_SECONDS)
        store.sessions.note(connection, session, Kind.COVERED, set(map(store.sessions.digest, marks)), now)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower())


def _spellings(name: str) -> list[str]:
    words = _plain(name[-200:]).split("_")
    return [f"={_plain(name)}", *("_".join(words[start:]) for start in range(len(words)))]
