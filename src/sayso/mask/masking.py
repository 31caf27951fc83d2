"""Replaces the values in a document by their tokens."""

import base64
import codecs
import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field, replace

from sayso.mask.finder import Finder
from sayso.mask.values import NOTICES, Setting, Span, Value, quote_before, setting_of
from sayso.mask.walk import JsonNumbers, Leaf, leaves_of, rebuild
from sayso.terms import Json

_BLOB_KEYS = ("data", "blob")


@dataclass
class Masked:
    """A masked document, and what was taken out of it."""

    data: Json
    tokens: dict[Value, str] = field(default_factory=dict)
    settings: dict[Value, set[Setting]] = field(default_factory=dict)
    """Where each value stood."""
    shown: list[Value] = field(default_factory=list)
    """Private values that were left in place."""
    tails: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The masked text behind each tail's token, and its page size."""


def mask(
    data: Json,
    finder: Finder,
    token_for: Callable[[Value], str],
    *,
    hides: Callable[[Value], bool] = lambda _: True,
    local: Iterable[Value] = (),
    is_structure: Callable[[Leaf], bool] = lambda _: False,
    quarantine: Callable[[str], list[Span]] | None = None,
    kept: Container[str] = (),
) -> Masked:
    """Mask `data`. Leaves for which `is_structure` holds are the protocol's own words and stay.

    The tokens in `kept` stay too: they are the agent's own, from a door that it has already passed.
    """
    leaves: dict[int, Leaf] = {}
    blobs: dict[int, str] = {}
    for place, leaf in enumerate(leaves_of(data)):
        if is_structure(leaf):
            continue
        if leaf.key in _BLOB_KEYS and leaf.parent and {"mimeType", "uri"} & leaf.parent.keys():
            text = text_in_blob(leaf.text)
            if text is None:
                continue
            if text is not leaf.text:
                blobs[place] = leaf.text
                leaf = Leaf(leaf.path, text)
        leaves[place] = leaf

    spans, shown = finder.in_result(list(leaves.values()), hides, local, quarantine, kept)
    masked = Masked(data, shown=shown)
    changes = {}
    for (place, leaf), leaf_spans in zip(leaves.items(), spans, strict=True):
        if leaf_spans:
            text = _mask_leaf(leaf, leaf_spans, token_for, masked)
            changes[place] = as_base64(text, blobs[place]) if place in blobs else text
    masked.data = rebuild(data, changes)
    return masked


def _mask_leaf(leaf: Leaf, spans: list[Span], token_for: Callable[[Value], str], masked: Masked) -> str:
    text = leaf.text
    if leaf.is_number:
        spans = [Span(0, len(text), _as_number(spans[0].value, text))]
    elif spans[0].end - spans[0].start == len(text) and spans[0].value.unescaped is not None:
        # No format surrounds a whole leaf, so what looks like an escape is part of the value.
        spans = [Span(0, len(text), replace(spans[0].value, unescaped=None))]
    numbers = JsonNumbers(text)
    pieces: list[str] = []
    hard_lines = []
    at = length = 0
    for n, (start, end, value) in enumerate(spans):
        quote = ""
        limit = spans[n + 1].start if n + 1 < len(spans) else len(text)
        if (number := numbers.around(start, end)) and number[0] >= at and number[1] <= limit:
            start, end, quote = number
            value = _as_number(value, text[start:end])
        if value not in masked.tokens:
            masked.tokens[value] = token_for(value)
        token = masked.tokens[value] + NOTICES.get(value.type, "")
        pieces += [text[at:start], quote, token, quote]
        length += start - at + len(quote)
        if value.hard_line:
            hard_lines.append((value, length, length + len(token)))
        else:
            masked.settings.setdefault(value, set()).add(quote_before(text, start))
        length += len(token) + len(quote)
        at = end
    result = "".join([*pieces, text[at:]])
    for value, start, end in hard_lines:
        masked.settings.setdefault(value, set()).add(setting_of(result, start, end, leaf.key))
    return result


def _as_number(value: Value, text: str) -> Value:
    return replace(value, text=text, number=True, unescaped=None)


# Base64 content: binary passes untouched, text is masked like any other.

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_BY_BOM = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def text_in_blob(blob: str) -> str | None:
    """The text that `blob` encodes; `blob` itself if it is not base64; None if it is binary."""
    try:
        content = _bytes_of(blob)
    except ValueError:
        return blob
    try:
        text = content.decode(*_codec(content))
    except UnicodeDecodeError:
        return None
    return None if _CONTROL.search(text) else text


def as_base64(text: str, like: str) -> str:
    """Encode a text as base64, in the character encoding of the blob `like`."""
    return base64.b64encode(text.encode(*_codec(_bytes_of(like)))).decode("ascii")


def _bytes_of(blob: str) -> bytes:
    return base64.b64decode("".join(blob.split()), validate=True)


def _codec(content: bytes) -> tuple[str, str]:
    return (name, "strict") if (name := _BY_BOM.get(content[:2])) else ("utf-8", "surrogateescape")
