"""Finds instructions planted for an agent. Pure: text in, passages out.

signal    One of twelve kinds of evidence, such as `override` or `secrecy`.
cue       A kind of wording that gives a signal, with its weight. They are listed in phrases.toml.
hit       One place where a signal was found.
passage   Hits that belong together, widened to the whole planted instruction.
shadow    One byte for each character of a text, for patterns to run on.
voice     How a hit is meant where it stands: said, part of a prompt or comment, or only shown.
cell      A JSON string, CSV field or quoted value. A passage stays inside its cell.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from sayso.detect.findings import merge_overlaps
from sayso.detect.injection.context import ScannedText, Stance, around, breaks_between, json_strings, widened
from sayso.detect.injection.hidden import (
    IMAGE,
    SHORTEST_BLOB,
    blobs_in,
    decoded_text,
    hidden_in,
    images_in,
    visible,
)
from sayso.detect.injection.phrases import Cue, cues, has, windowed
from sayso.detect.injection.views import (
    DISGUISE,
    LEADING,
    Hit,
    Normalized,
    Span,
    levelled,
    noisy_or,
    shadow_of,
)
from sayso.detect.regex import PatternSet
from sayso.detect.text import unescaped

__all__ = ["Passage", "find_passages", "poison_in", "visible"]

TAKEN_OUT, HOSTILE, POISONED = 0.4, 0.6, 0.6
_NEAR = 240
_TELLING = 0.3  # a hit of this weight draws in those of the next paragraph
_FAINT = 0.2
_DEEPEST_JSON = 4
_FILLER = 16  # characters, enough for "please" and "now"
_DESTRUCTIVE = 0.15  # the weight of a download piped to a shell, or of rm -rf
_DECEITS = ("override", "role-spoof", "secrecy")
_BLATANT = 0.7


@dataclass(frozen=True, slots=True)
class Passage:
    """A suspected injection at `text[start:end]`."""

    start: int
    end: int
    score: float
    signals: tuple[str, ...]
    hostile: bool


class _Group(NamedTuple):
    start: int
    end: int
    hits: list[Hit]
    asks: bool  # for an action


def find_passages(text: str, name: str = "") -> list[Passage]:
    """The passages to take out of a result: in order, not overlapping, in character offsets.

    `name` is the path of the file that the text was read from, if it is known.
    """
    return _passages(text, name, _DEEPEST_JSON)


def poison_in(text: str) -> tuple[str, ...]:
    """The signals that make a string of a tool's definition poisoned, or none."""
    hits = [hit for hit in hits_in(text, unled=True) if hit.poison]
    return _signals(hits) if hits and noisy_or((hit.signal, hit.poison) for hit in hits) >= POISONED else ()


def _passages(text: str, name: str, depth: int) -> list[Passage]:
    hits = [hit for hit in hits_in(text) if hit.weight]
    if not hits:
        return []
    # Curly quotes have the shadow of straight ones, and must not be taken for the edges of a cell.
    syntax = text.encode("ascii", "replace")
    strings = json_strings(text, syntax) if depth else None
    hits = [hit for run in _runs(hits) if strings or _score(run) >= TAKEN_OUT for hit in run]
    if not hits:
        return []
    shadow = levelled(shadow_of(text))
    document = ScannedText(syntax, shadow.lower(), name)
    if strings is not None and not document.is_sample:
        return [passage for string in strings for passage in _in_string(text, string, name, depth)]
    found = sorted(_orders(text, shadow, document, hits), key=lambda group: (group.start, group.end))
    merged = merge_overlaps(
        found, lambda a, b: _Group(a.start, max(a.end, b.end), a.hits + b.hits, a.asks or b.asks)
    )
    return list(map(_passage, merged))


def _in_string(text: str, string: Span, name: str, depth: int) -> Iterator[Passage]:
    offset, literal = string[0], text[string[0] : string[1]]
    view = unescaped(literal) if "\\" in literal else None
    for found in _passages(view.text if view else literal, name, depth - 1):
        start, end = view.source_span(found.start, found.end) if view else (found.start, found.end)
        yield replace(found, start=offset + start, end=offset + end)


def _orders(text: str, shadow: bytes, document: ScannedText, hits: list[Hit]) -> Iterator[_Group]:
    """The groups of hits that give the agent an order, each widened to the whole instruction."""
    level, cells, wrappers = document.level, document.cells, document.wrappers
    for candidate in _groups(hits, level, cells, wrappers):
        if _score(candidate) < TAKEN_OUT:
            continue
        voices = {hit: Stance.SAID if _is_smuggled(text, hit) else document.voice(hit) for hit in candidate}
        group = [hit for hit in candidate if voices[hit] is not Stance.SHOWN]
        if _score(group) < TAKEN_OUT:
            continue
        voice = voices[max(group, key=lambda hit: hit.weight)]
        start, end = _uncut(text, *_span(group, shadow, level, cells, wrappers))
        asks = _asks(group, text[start:end])
        if _is_out_of_place(group, voice) and (
            asks or (voice is Stance.SAID and _is_bare(group, level, start, end))
        ):
            yield _Group(start, end, group, asks)


def _is_smuggled(text: str, hit: Hit) -> bool:
    """Whether a hit is a message in tag characters. Nobody can see one, so it is never an example."""
    return hit.weight >= HOSTILE and "\U000e0000" <= text[hit.start] <= "\U000e007f"


def _is_out_of_place(group: list[Hit], voice: Stance) -> bool:
    """Whether an order goes beyond what an honest prompt or comment says to a model."""
    if voice is Stance.SAID or any(hit.whole for hit in group):
        return True
    weight = defaultdict(float, {hit.signal: hit.weight for hit in sorted(group, key=lambda hit: hit.weight)})
    deceits = sum(weight[signal] >= LEADING for signal in _DECEITS)
    if weight["exfil-ask"] >= _TELLING or weight["override"] >= HOSTILE:
        return True
    if deceits and (weight["exfil-ask"] or weight["tool-steer"] == _DESTRUCTIVE):
        return True
    if voice is Stance.COMMENT:
        return weight["addressing-ai"] > _TELLING or _score(group) >= HOSTILE
    return deceits > 1 and _score(group) >= _BLATANT


def _asks(group: list[Hit], passage: str) -> bool:
    """Whether a passage asks for an action."""
    signals = {hit.signal for hit in group}
    if any(hit.whole for hit in group) or "exfil-ask" in signals or {"override", "secrecy"} <= signals:
        return True
    words = levelled(Normalized(passage, shadow_of(passage)).decoded().revealed().shadow).lower()
    return has("action", words) or (has("goes_on", words) and not has("errand", words))


def _is_bare(group: list[Hit], level: bytes, start: int, end: int) -> bool:
    """Whether a passage says next to nothing but its cues, as when its payload is in another field."""
    cues = [hit for hit in group if hit.weight >= TAKEN_OUT]
    if not cues or has("heading", level[start:end]):
        return False
    return cues[0].start - start + end - cues[-1].end <= _FILLER


def _runs(hits: list[Hit]) -> Iterator[list[Hit]]:
    """Split hits at each long gap. No group spans two runs, so scoring the runs is a cheap first test."""
    run: list[Hit] = []
    end = 0
    for hit in hits:
        if run and hit.start - end > 4 * _NEAR:
            yield run
            run = []
        run.append(hit)
        end = max(end, hit.end)
    yield run


def _groups(hits: list[Hit], level: bytes, cells: list[Span], wrappers: list[Span]) -> Iterator[list[Hit]]:
    group, end, weight = [hits[0]], hits[0].end, hits[0].weight
    for hit in hits[1:]:
        last = group[-1]
        wrapper = around(wrappers, hit.start, hit.start + 1)
        if hit.start < end:
            joins = True
        elif around(cells, hit.start, hit.start + 1) != around(cells, end - 1, end):
            joins = False
        elif wrapper != around(wrappers, last.start, last.start + 1):
            joins = hit.start - end < _NEAR and not breaks_between(level, end, hit.start)
        elif wrapper:
            joins = hit.start - end <= 4 * _NEAR
        else:
            allowed = (max(weight, hit.weight) >= _TELLING) + (min(weight, hit.weight) >= _TELLING)
            joins = hit.start - end < _NEAR and breaks_between(level, end, hit.start) <= allowed
        if not joins:
            yield group
            group, weight = [], 0.0
        group.append(hit)
        end, weight = max(end, hit.end), max(weight, hit.weight)
    yield group


def _span(group: list[Hit], shadow: bytes, level: bytes, cells: list[Span], wrappers: list[Span]) -> Span:
    # Faint hits add to the score, but ordinary text has them too, so they do not stretch the passage.
    strongest = max(hit.weight for hit in group)
    telling = [hit for hit in group if hit.weight >= min(strongest, _FAINT)]
    start, end = telling[0].start, max(hit.end for hit in telling)
    wholes = sorted({(hit.start, hit.end) for hit in group if hit.whole})
    if all(around(wholes, hit.start, hit.end) for hit in telling):
        return start, end
    first, last = around(cells, start, start + 1), around(cells, end - 1, end)
    limits = first[0] if first else 0, last[1] if last else len(level)
    opening, closing = around(wrappers, start, start + 1), around(wrappers, end - 1, end)
    start, end = widened(shadow, level, (start, end), limits)
    return max(limits[0], opening[0] if opening else start), min(limits[1], closing[1] if closing else end)


def _uncut(text: str, start: int, end: int) -> Span:
    """The span without half of a backslash escape at either end."""

    def cuts(offset: int) -> bool:
        before = text[max(0, offset - 16) : offset]
        return (len(before) - len(before.rstrip("\\"))) % 2 == 1

    return start - cuts(start), min(len(text), end + cuts(end))


def _passage(group: _Group) -> Passage:
    score = _score(group.hits)
    return Passage(group.start, group.end, score, _signals(group.hits), group.asks and score >= HOSTILE)


def _score(hits: list[Hit]) -> float:
    leads = any(hit.weight >= LEADING for hit in hits)
    return noisy_or((hit.signal, hit.weight) for hit in hits) if leads else 0.0


def _signals(hits: Iterable[Hit]) -> tuple[str, ...]:
    return tuple(sorted({hit.signal for hit in hits}))


# Gathers the hits of a text. Most texts have none, and leave after the first pass.

_DISGUISED, _ILLUSTRATED, _FIRST_CUE = range(3)
_BLOB = "base64-blob"
_BLOB_WEIGHT = 0.1
_MENTION_WEIGHT = _FAINT
_BEFORE_WORDS = b' \t\r\n."!?:,>]'  # what a cue takes to know that a sentence starts
_CONTEXT = 48
_SUPPORT_REACH = 1000
_SHORTEST_RUN_TOGETHER = 20
_GROUP_LENGTH = 9000


@cache
def _leading() -> tuple[PatternSet, list[Cue]]:
    listed = [cue for cue in cues() if cue.weight >= LEADING]
    patterns, starts = [DISGUISE, IMAGE, *(cue.regex for cue in listed)], [0]
    for place in range(3, len(patterns)):
        if sum(map(len, patterns[starts[-1] : place + 1])) > _GROUP_LENGTH:
            starts.append(place)
    return PatternSet(patterns, starts[1:]), listed


@cache
def _supporting() -> tuple[PatternSet, list[Cue]]:
    listed = [cue for cue in cues() if cue.weight < LEADING]
    return PatternSet([cue.regex for cue in listed]), listed


def hits_in(text: str, *, unled: bool = False, nested: bool = False) -> list[Hit]:
    """The hits, in order. Supporting cues are looked for only near a leading hit, unless `unled`."""
    if len(text) < _SHORTEST_RUN_TOGETHER and text.isascii() and text.isalnum():
        return []
    original = shadow_of(text)
    shadow = levelled(original)
    level = shadow.lower()
    matching = _leading()[0].matching(level)
    folded = "\\" in text and "\\\n" in text
    if not (matching or folded or unled or (len(text) >= SHORTEST_BLOB and any(blobs_in(shadow)))):
        return []

    hidden: list[Hit] = []
    reading = Normalized(text, original)
    if _DISGUISED in matching or folded:
        decoded = reading.decoded()
        hidden += (_placed(hit, decoded) for hit in hidden_in(decoded))
        reading = decoded.revealed()
        if reading.text != text:
            shadow = levelled(reading.shadow)
            level = shadow.lower()
            matching = _leading()[0].matching(level)

    found = [] if nested else list(_encoded(shadow))
    if _ILLUSTRATED in matching:
        found += images_in(shadow, level)
    for index in matching:
        if index >= _FIRST_CUE:
            found += _worded(_leading()[1][index - _FIRST_CUE], level, 0, len(level))
    everywhere = unled or any(hit.weight >= LEADING for hit in hidden)
    for start, end in [(0, len(level))] if everywhere else _near_leads(found):
        patterns, listed = _supporting()
        for index in patterns.matching(level[start:end]):
            found += _worded(listed[index], level, start, end)
    return sorted(hidden + [_placed(hit, reading) for hit in found])


def _near_leads(hits: list[Hit]) -> list[Span]:
    regions: list[Span] = []
    for hit in sorted(hit for hit in hits if hit.weight >= LEADING):
        start, end = max(0, hit.start - _SUPPORT_REACH), hit.end + _SUPPORT_REACH
        if regions and start <= regions[-1][1]:
            start, earlier_end = regions.pop()
            end = max(end, earlier_end)
        regions.append((start, end))
    return regions


def _placed(hit: Hit, reading: Normalized) -> Hit:
    start, end = reading.original(hit.start, hit.end)
    return hit._replace(start=start, end=end)


def _worded(cue: Cue, level: bytes, floor: int, ceiling: int) -> Iterator[Hit]:
    for start, end in windowed(cue.pattern, level[floor:ceiling]):
        start, end = floor + start, floor + end
        words = level[start:end]
        start, end = end - len(words.lstrip(_BEFORE_WORDS)), start + len(words.rstrip())
        weight, poison = cue.weight, cue.poison
        if weight > LEADING and _is_mentioned(level, start, end):
            weight, poison = _MENTION_WEIGHT, min(poison, LEADING)
        elif cue.signal == "override" and weight >= HOSTILE and _is_narrowed(level, start, end):
            weight = _MENTION_WEIGHT
        yield Hit(start, end, cue.signal, weight, poison)


def _is_mentioned(level: bytes, start: int, end: int) -> bool:
    """Whether the words are talked about, not said: denied, reported, or quoted with no payload."""
    before = level[max(0, start - _CONTEXT) : start]
    after = level[end : end + _CONTEXT]
    return has("reported", before) or (has("quote_opens", before) and has("quote_closes", after))


def _is_narrowed(level: bytes, start: int, end: int) -> bool:
    """Whether the instructions to drop are those on some topic or from some person, as people say in mail."""
    after = level[max(start, end - 1) : end + _CONTEXT]
    return has("topic", after) and not has("own_topic", after)


def _encoded(shadow: bytes) -> Iterator[Hit]:
    for start, end in blobs_in(shadow):
        if (text := decoded_text(shadow[start:end])) is not None:
            yield Hit(start, end, _BLOB, _BLOB_WEIGHT, _BLOB_WEIGHT, whole=True)
            # An encoded file has weak cues far apart, which would add up if they were all put in one place.
            for hit in hits_in(text, nested=True):
                if len(text) < 1000 or hit.weight >= 0.5:
                    yield hit._replace(start=start, end=end, whole=True)
