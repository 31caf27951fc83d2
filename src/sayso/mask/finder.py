"""Finds the values in a document's leaves: by detection first, then by what is already known."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sayso.detect import Scanner
from sayso.detect.findings import around_tokens, merge_overlaps
from sayso.limits import within_limit
from sayso.mask.known import KnownValues
from sayso.mask.values import LOOK_ALIKE, PASSAGE, Span, Value
from sayso.mask.walk import Leaf
from sayso.tokens import TOKEN, look_alikes

# Coding agents sign each commit so. It names no person.
_AGENTS_SIGNATURE = re.compile(
    r"Claude(?: [A-Z][a-z]{1,9})?(?: [\d.]{1,5})?(?: \(\w{1,4} context\))? <noreply@anthropic\.com>"
    r"|Cursor(?: Agent)? <cursoragent@cursor\.com>"
)
_LATITUDES = ("lat", "latitude")
_LONGITUDES = ("lon", "lng", "long", "longitude")


@dataclass(frozen=True)
class Finder:
    """Finds the private values in leaves, with a scanner and the values that already have tokens."""

    scanner: Scanner
    known: KnownValues
    not_private: frozenset[str] = frozenset()
    """Exact values that the owner has cleared."""
    protected: Mapping[str, str] = field(default_factory=dict)
    """The data type of everything under these keys, however deep."""
    _plain_keys: set[str] = field(default_factory=set, init=False, repr=False)
    """Keys in which nothing was detected. The same few come in every call."""

    def in_result(
        self,
        leaves: Sequence[Leaf],
        hides: Callable[[Value], bool],
        local: Iterable[Value] = (),
        quarantine: Callable[[str], list[Span]] | None = None,
        kept: Container[str] = (),
    ) -> tuple[list[list[Span]], list[Value]]:
        """The spans to mask in each leaf, and the private values that `hides` lets through.

        `local` holds the everyday words that were found or restored where this result comes from.
        """
        alikes = [look_alikes(leaf.text) or () for leaf in leaves]  # the cheapest to find too many of
        detected = self._detect_each(leaves)
        values = dict.fromkeys(span.value for spans in detected for span in spans)
        # A name that only its column gave away is the same name in the sentence beside the table.
        here = KnownValues([*local, *(v for v in values if hides(v) and not self.known.get(v.text))])
        hidden, shown, count = [], [], 0
        for leaf, spans, matches in zip(leaves, detected, alikes, strict=True):
            nearby = [s for s in within_limit(here.find(leaf.text)) if not (leaf.is_key and s.value.everyday)]
            private = self._uncleared([*spans, *within_limit(self.known.find(leaf.text)), *nearby])
            to_hide = [span for span in private if hides(span.value)]
            shown += [span.value for span in set(private).difference(to_hide)]
            alike = [Span(*match.span(), Value(match[0], LOOK_ALIKE, "TEXT")) for match in matches]
            merged = _merge(leaf.text, to_hide + alike + (quarantine(leaf.text) if quarantine else []))
            count += len(within_limit(merged, count))
            if kept and alike:
                own = [token.span() for token in TOKEN.finditer(leaf.text) if token[0] in kept]
                merged = list(around_tokens(merged, own, leaf.text, _part))
            hidden.append([span._replace(value=self._as_first_seen(span.value, here)) for span in merged])
        return hidden, shown

    def in_argument(self, leaf: Leaf, tokens: Sequence[Span]) -> list[Span]:
        """The raw values in a leaf, outside the `tokens` that it holds."""
        known = self.scanner.gather(self.known.find(leaf.text))
        spans = _merge(leaf.text, self._uncleared([*self._detect(leaf), *known]))
        # A token must not shield the raw value beside it.
        parts = around_tokens(spans, [token[:2] for token in tokens], leaf.text, _part)
        return [span._replace(value=self._as_first_seen(span.value)) for span in parts]

    def _uncleared(self, spans: list[Span]) -> list[Span]:
        return [span for span in spans if span.value.item or span.value.plain not in self.not_private]

    def _detect_each(self, leaves: Sequence[Leaf]) -> list[list[Span]]:
        # Keys repeat on every row, and most servers send each text twice: as content and structured.
        seen: dict[str, list[Span]] = {}
        detected, count = [], 0
        for leaf in leaves:
            if leaf.key not in (None, "text", "content") or self._protected(leaf):
                spans = self._detect(leaf)
            elif leaf.text in seen:
                spans = seen[leaf.text]
            else:
                spans = seen[leaf.text] = self._detect(leaf)
            if spans:
                count += len(within_limit(spans, count))
            detected.append(spans)
        return detected

    def _detect(self, leaf: Leaf) -> list[Span]:
        text = leaf.text
        if leaf.is_key and text in self._plain_keys:
            return []
        if place := self._place(leaf):
            return [Span(0, len(text), Value(text, "location.precise", "LOCATION", place))]
        spans = [
            Span(f.start, f.end, Value(text[f.start : f.end], f.type, f.kind, f.item, unescaped=f.value))
            for f in self.scanner.scan(text, leaf.key, leaf.record)
        ]
        if spans and (signatures := [match.span() for match in _AGENTS_SIGNATURE.finditer(text)]):
            spans = [
                s for s in spans if s.value.item or not any(a <= s.start < s.end <= b for a, b in signatures)
            ]
        if data_type := self._protected(leaf):
            spans.append(Span(0, len(text), Value(text, data_type, "VALUE")))
        spans += under_keys(text, self.protected) if self.protected else ()
        is_short_key = leaf.is_key and leaf.key is None and len(text) <= 40
        if is_short_key and not spans and len(self._plain_keys) < 5000:
            self._plain_keys.add(text)
        return spans

    def _protected(self, leaf: Leaf) -> str | None:
        if not self.protected or leaf.is_key or not leaf.text:
            return None
        return next(filter(None, (self.protected.get(str(key).lower()) for key in leaf.path)), None)

    def _place(self, leaf: Leaf) -> str | None:
        """The saved place that this coordinate and the one beside it are near."""
        if not (leaf.key and leaf.parent and leaf.key.lower() in _LATITUDES + _LONGITUDES):
            return None
        beside = {key.lower(): value for key, value in leaf.parent.items()}
        try:
            lat, lon = (next(float(beside[k]) for k in ks if k in beside) for ks in (_LATITUDES, _LONGITUDES))
        except (StopIteration, RuntimeError, TypeError, ValueError, OverflowError):
            return None
        return self.scanner.place_near(lat, lon)

    def _as_first_seen(self, value: Value, here: KnownValues | None = None) -> Value:
        """The value as first typed, so that one text keeps one token, unless it is saved or a hard line."""
        first = self.known.get(value.text) or (here.get(value.text) if here else None)
        if first is None or value.item or value.type == PASSAGE or (value.hard_line and not first.hard_line):
            return value
        return replace(first, number=False) if first.number else first


def _merge(text: str, spans: list[Span]) -> list[Span]:
    """Sorted, disjoint spans that cover every character of the given ones."""

    def join(last: Span, span: Span) -> Span:
        lead = max(last.value, span.value, key=lambda v: (v.type == PASSAGE, v.hard_line, v.private))
        if span.end <= last.end and lead is last.value:
            return last
        return _part(last._replace(value=lead), text, last.start, max(last.end, span.end))

    return merge_overlaps(sorted(spans, key=lambda s: (s.start, -s.end, s.value.item is None)), join)


def _part(span: Span, text: str, start: int, end: int) -> Span:
    return Span(start, end, replace(span.value, text=text[start:end], unescaped=None))


_OPENING = re.compile(r'"([^"\\\n]{1,80})"\s{0,20}:\s{0,20}[\[{]')
_PIECE = re.compile(r'"(?P<text>(?:[^"\\]|\\.)*+)"?(?P<key>\s*+:)?|(?P<number>-?\d[\d.eE+-]*+)|[\[\]{}]')


def under_keys(text: str, types: Mapping[str, str]) -> Iterator[Span]:
    """Find the values inside an object or list that stands under a protected key, in JSON text."""
    at = 0
    while opening := _OPENING.search(text, at):
        at, depth = opening.end(), 1
        if (data_type := types.get(opening[1].lower())) is None:
            continue
        while depth and (piece := _PIECE.search(text, at)):
            at = piece.end()
            depth += (piece[0] in "[{") - (piece[0] in "]}")
            group = "number" if piece["number"] else "text"
            if piece[group] and not piece["key"]:
                yield Span(*piece.span(group), Value(piece[group], data_type, "VALUE"))
