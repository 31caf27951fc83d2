"""What the model wrote, kept because it comes back as history."""

import json
import re
from collections.abc import Iterable

from sayso.firewall import Firewall
from sayso.store.repos.sessions import Kind
from sayso.terms import Json

_KEPT_SECONDS = 30 * 86_400
_MAY_ADDRESS = re.compile(r"[@#]|\w[./]\w|\d{3}")


class Memory:
    def __init__(self, firewall: Firewall, agent: str) -> None:
        self._firewall, self._agent = firewall, agent
        self._sessions = firewall.store.sessions

    def key(self, *parts: Json) -> str:
        return self._sessions.digest(json.dumps(parts, sort_keys=True))

    def keep(self, keys: Iterable[str], note: Json) -> None:
        self._note(Kind.WRITTEN, keys, json.dumps(note))

    def recall(self, keys: Iterable[str]) -> dict[str, Json]:
        with self._firewall.store.database.read() as connection:
            notes = self._sessions.among(connection, self._agent, Kind.WRITTEN, set(keys))
        return {note.digest: json.loads(note.text) for note in notes}

    def keep_lines(self, texts: Iterable[str]) -> None:
        """A sub-agent's task or a summary arrives as a user's turn, yet the owner did not type it."""
        lines = {line.strip() for text in texts for line in text.splitlines() if _MAY_ADDRESS.search(line)}
        if lines:
            self._note(Kind.SAID, map(self._sessions.digest, lines))

    def without_lines(self, text: str) -> str:
        digests = {line: self._sessions.digest(line.strip()) for line in text.splitlines()}
        with self._firewall.store.database.read() as connection:
            said = self._sessions.having(connection, self._agent, Kind.SAID, set(digests.values()))
        return "\n".join(line for line in text.splitlines() if digests[line] not in said)

    def _note(self, kind: Kind, digests: Iterable[str], text: str = "") -> None:
        now = self._firewall.clock()
        with self._firewall.store.database.write() as connection:
            self._sessions.forget(connection, self._agent, kind, now - _KEPT_SECONDS)
            self._sessions.note(connection, (self._agent, ""), kind, set(digests), now, text)


# Tells what a person typed from what they, or their client, pasted around it.

_LONGEST = 10_000
_OPENING = re.compile(
    r"""```|~~~|\"\"\"|^-{3,}|^={3,}|<(?!vg:)([A-Za-z][\w:-]*)(?:\s[^<>]{0,500})?>""", re.MULTILINE
)
_QUOTED = re.compile(r"^[^\S\n]*>.*$", re.MULTILINE)


def typed_in(text: str) -> str:
    """Quoted material may forge its own ending, so a quotation runs to the last ending there is."""
    kept: list[str] = []
    while (opening := _OPENING.search(text)) and len(kept) < 20:
        closing = f"</{opening[1]}>" if opening[1] else opening[0][:3]
        kept.append(text[: opening.start()])
        _, closed, after = text[opening.end() :].rpartition(closing)
        text = after if closed else ""
    words = _QUOTED.sub("", "\n".join([*kept, "" if opening else text]))
    return words if len(words) <= _LONGEST else ""
