"""Finds values that already have a token, so that they stay masked in any context."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from sayso.detect import Literals
from sayso.detect.distinctiveness import Reach
from sayso.mask.values import Span, Value

_SHORTEST = 3
_LONG = 200
_Match = tuple[int, int, int]
_NEVER_ESCAPED = re.compile(r"[\w @.+-]*", re.ASCII)
_ESCAPE_BEFORE = re.compile(r"(?:\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2})\Z")


class _Batch(NamedTuple):
    spellings: list[tuple[str, Value]]
    literals: Literals


class KnownValues:
    """A growing set of values. One thread may add while others search."""

    def __init__(self, values: Iterable[Value] = ()) -> None:
        self._by_text: dict[str, Value] = {}
        self._batches: tuple[_Batch, ...] = ()
        self.add(values)

    def get(self, text: str) -> Value | None:
        return self._by_text.get(text)

    def add(self, values: Iterable[Value]) -> None:
        spellings = []
        for value in values:
            old = self._by_text.get(value.text)
            if old is None or (value.hard_line and not old.hard_line):
                self._by_text[value.text] = value
                spellings += [(s, value) for s in _spellings(value) if len(s) >= _SHORTEST]
        if not spellings:
            return
        # An automaton cannot grow. Merging batches of like size keeps both rebuilds and searches few.
        batches = list(self._batches)
        while batches and len(batches[-1].spellings) <= 4 * len(spellings):
            spellings = batches.pop().spellings + spellings
        self._batches = (*batches, _Batch(spellings, Literals([_fold(s) for s, _ in spellings])))

    def find(self, text: str) -> Iterator[Span]:
        """Spans that cover every occurrence, overlapping ones too."""
        batches = self._batches
        folded = _fold(text) if batches else ""
        for batch in batches:
            matches = batch.literals.find(folded)
            for index, start, end in _thinned(matches) if matches else ():
                spelling, value = batch.spellings[index]
                seen = text[start:end]
                # One word in another case is usually another word: Ruby the customer, ruby the command.
                if seen != spelling and spelling.isalpha() and not seen.isupper():
                    continue
                if not _stands_alone(text, start, end, value):
                    continue
                if seen != value.text:
                    escaped = spelling != value.plain
                    value = replace(value, text=seen, unescaped=value.plain if escaped else None)
                yield Span(start, end, replace(value, number=False) if value.number else value)


def _thinned(matches: Iterable[_Match]) -> Iterator[_Match]:
    """Drop most of the matches by which a long, repetitive value overlaps itself. The rest cover as much."""
    covered: dict[int, int] = {}
    passed_over: dict[int, _Match] = {}
    for match in matches:
        index, start, end = match
        if end - start < _LONG:
            yield match
        elif start < covered.get(index, 0):
            passed_over[index] = match
        else:
            if index in passed_over:
                yield passed_over.pop(index)
            covered[index] = end
            yield match
    yield from passed_over.values()


def _spellings(value: Value) -> set[str]:
    plain = value.plain
    if not value.hard_line and _NEVER_ESCAPED.fullmatch(plain):
        return {value.text, plain}
    spellings = {value.text, plain, json.dumps(plain)[1:-1], json.dumps(plain, ensure_ascii=False)[1:-1]}
    spellings |= {plain.replace("'", "''"), plain.replace("'", "\\'"), plain.replace('"', '""')}
    if value.hard_line:
        spellings.add(quote(plain, safe="", errors="surrogatepass"))
    return spellings


def _fold(text: str) -> str:
    # İ is the one letter whose lower case is longer, which would shift every offset after it.
    return text.replace("İ", "I").lower()


def _stands_alone(text: str, start: int, end: int, value: Value) -> bool:
    if end - start >= _LONG:  # no part of another word by chance
        return True
    glued_before = start > 0 and _joins(text[start - 1]) and _joins(text[start])
    glued_before = glued_before and not _ESCAPE_BEFORE.search(text, max(0, start - 6), start)
    if not (glued_before or (end < len(text) and _joins(text[end]) and _joins(text[end - 1]))):
        return True
    is_long_secret = value.hard_line and end - start >= 8 and not text[start:end].isdigit()
    return is_long_secret and value.reach is Reach.EVERYWHERE


def _joins(character: str) -> bool:
    # East Asian scripts put no space between words.
    return character.isalnum() and character < "\u2e80"
