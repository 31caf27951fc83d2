"""A streamed answer: its server-sent events, and the texts that arrive in chunks."""

import json
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Hashable
from typing import NamedTuple

from sayso.doors.model.turn import Turn
from sayso.errors import InputError, UpstreamError
from sayso.limits import MAX_MESSAGE_BYTES, TOO_LARGE, read_json
from sayso.mask.revealing import Revealer
from sayso.terms import JsonObject

_BREAK = re.compile(rb"[\r\n]")  # many times quicker to look for
_END = re.compile(rb"(?>\r\n|\n|\r(?!\Z)){2}")


class ServerEvent(NamedTuple):
    """One server-sent event: its bytes, and its JSON."""

    raw: bytes
    data: JsonObject
    """Empty for a comment, and for the `[DONE]` of OpenAI."""


def event(data: JsonObject, name: str | None = None) -> bytes:
    name = re.sub(r"[\r\n]", "", name or "")
    return f"{f'event: {name}{chr(10)}' if name else ''}data: {json.dumps(data)}\n\n".encode()


async def events_in(chunks: AsyncIterator[bytes]) -> AsyncIterator[ServerEvent]:
    """Raises InputError for an event that is past a limit, and UpstreamError for one that is not JSON."""
    buffer = bytearray()
    async for chunk in chunks:
        start = max(0, len(buffer) - 4)
        buffer += chunk
        while _BREAK.search(buffer, start) and (end := _END.search(buffer, start)):
            if end.end() > MAX_MESSAGE_BYTES:
                break
            raw, start = bytes(buffer[: end.end()]), 0
            del buffer[: len(raw)]
            yield _parsed(raw)
        if len(buffer) > MAX_MESSAGE_BYTES:
            raise InputError(TOO_LARGE)
    if buffer.strip():
        yield _parsed(bytes(buffer))


def _parsed(raw: bytes) -> ServerEvent:
    lines = raw.removeprefix(b"\xef\xbb\xbf").splitlines()
    text = b"\n".join(line[5:] for line in lines if line.startswith(b"data:")).strip()
    try:
        data = read_json(text) if text and text != b"[DONE]" else {}
    except ValueError:
        raise UpstreamError("the provider sent an event that is not JSON") from None
    return ServerEvent(raw, data if isinstance(data, dict) else {})


class Texts:
    """The texts of a streamed answer, each of which arrives in chunks."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._revealers = defaultdict[Hashable, Revealer](turn.revealer)
        self._shown = defaultdict[Hashable, list[str]](list)

    async def feed(self, which: Hashable, chunk: str, *, last: bool = False) -> str:
        """What the client can be given now."""
        if self._turn.reveals:
            chunk = await self._revealers[which].feed(chunk, last=last)
        self._shown[which].append(chunk)
        if last:
            self._revealers.pop(which, None)
            self._turn.said.append("".join(self._shown.pop(which)))
        return chunk
