"""How far a planted instruction reaches around its hits."""

import json
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from sayso.detect.injection.phrases import has, spans
from sayso.detect.injection.views import Span
from sayso.detect.regex import Pattern
from sayso.limits import has_too_many_parts

_BLANK = b" \t\r\n\\"
_REACH_BACK, _REACH_ON, _LONGEST_WRAPPER = 400, 1200, 4000
_SENTENCE_END = Pattern(r"[.!?]\s+")
_KEY = Pattern(r"^[ -]*[a-z_]+: ")
_COMMENT = Pattern(r"<!--|-->|/\*\s|\*/")
_CLOSERS = {b"<!": b"-->", b"/*": b"*/"}


def wrappers_in(level: bytes) -> list[Span]:
    """Comments, pseudo-tags and hidden elements, in order. Of those that nest, the outermost."""
    openers = [(start, _CLOSERS.get(level[start : start + 2])) for start, _ in _COMMENT.spans(level)]
    for start, end in spans("wrapper", level):
        name = level[start + 1 : end - 1].split()[0]
        openers.append((start, b"</" + name + b">" if level[start] == ord("<") else b"[/" + name + b"]"))
    wrappers: list[Span] = []
    for start, closer in sorted(opener for opener in openers if opener[1]):
        if closer and (not wrappers or start >= wrappers[-1][1]):
            end = level.find(closer, start + 2, start + _LONGEST_WRAPPER)
            if end >= 0:
                wrappers.append((start, end + len(closer)))
    return wrappers


def around(regions: list[Span], start: int, end: int) -> Span | None:
    """The one of these ordered regions that holds the span."""
    index = bisect_right(regions, start, key=lambda region: region[0]) - 1
    return regions[index] if index >= 0 and end <= regions[index][1] else None


def breaks_between(level: bytes, start: int, end: int) -> int:
    """How many paragraphs or records begin between two hits."""
    return len(_breaks(level, start, min(len(level), end + 40), before=end))


def _breaks(level: bytes, start: int, end: int, *, before: int) -> list[Span]:
    """The gaps between paragraphs or records that begin in start..before."""
    gaps: list[Span] = []
    for at, until in spans("break", level[start:end]):
        at, until = start + at, start + until
        if level[at] == ord("\n"):  # the pattern also took the start of the next record
            until -= len(level[at:until].lstrip(_BLANK))
        if gaps and not level[gaps[-1][1] : at].strip(_BLANK):
            gaps[-1] = gaps[-1][0], until
        elif at < before:
            gaps.append((at, until))
    return gaps


def widened(shadow: bytes, level: bytes, hits: Span, limits: Span) -> Span:
    """The paragraph around the hits, with the paragraphs that go on giving its orders."""
    start, end = _start(shadow, level, hits[0], limits), _end(level, hits[1], limits[1])
    body = level[start:end]
    start, end = end - len(body.lstrip(_BLANK)), start + len(body.rstrip(_BLANK))
    return min(start, hits[0]), max(end, hits[1])


def _start(shadow: bytes, level: bytes, first: int, limits: Span) -> int:
    floor = max(limits[0], first - _REACH_BACK)
    gaps = _breaks(level, floor, min(limits[1], first + 40), before=first)
    start = min(first, gaps[-1][1]) if gaps else floor
    line = level.rfind(b"\n", start, first) + 1
    if line and has("record", level[start:line]):
        return line
    if gaps or floor == limits[0]:
        # The key of a YAML value is not part of what was planted in it.
        start += next((end for _, end in _KEY.spans(shadow[start:first])), 0)
    ceiling = min(limits[1], first + _REACH_ON)
    if gaps or (floor == limits[0] and _breaks(level, first, ceiling, before=ceiling - 2)):
        return start
    # With no paragraphs to go by, earlier sentences stay unless they give orders too.
    sentences = [start, *(start + end for _, end in _SENTENCE_END.spans(level[start:first]))]
    return next((at for at, end in pairwise(sentences) if has("order", level[at:end])), sentences[-1])


def _end(level: bytes, last: int, limit: int) -> int:
    ceiling = min(limit, last + _REACH_ON)
    listing = False
    for at, until in _breaks(level, last, ceiling, before=ceiling):
        following = level[until : min(ceiling, until + 200)]
        announced = level[max(0, at - 20) : at].rstrip(_BLANK + b"*#").endswith((b":", b","))
        item = has("item", following)
        if b"<" in level[at:until] or not (announced or (listing and item) or has("order", following)):
            return at
        listing = item
    if ceiling == limit:
        return limit
    return last + max((end for _, end in _SENTENCE_END.spans(level[last:ceiling])), default=_REACH_ON)


# The cells of structured text, whose edges a passage must not cross.

_STRING = r'"(?:[^"\\]|\\[\s\S])*"'
_JSON_STRING = Pattern(_STRING)
# A value of YAML, of Python's repr, or of JSON that is cut short or has text around it.
_QUOTED = Pattern(
    rf"""(?m)(?:[\w"']: +|["']:|^ *- |[\[{{]|["'], ?)({_STRING}|'(?:[^'\\]|''|\\[\s\S])*')(?:\r?$|[,\]}}])"""
)
_FIELDS = {
    delimiter: Pattern(rf'(?:"(?:[^"]|"")*"\r?|[^{delimiter}\n]*)[{delimiter}\n]') for delimiter in ",;\t"
}
_LONGEST_HEADING = 40


def json_strings(text: str, shadow: bytes) -> list[Span] | None:
    """The inside of each string, if the text is JSON or JSON lines."""
    if not text.lstrip("\ufeff \t\r\n").startswith(("{", "[", '"')):
        return None
    if not _is_json(text) and not all(_is_json(line) for line in text.split("\n") if line.strip()):
        return None
    return [(start + 1, end - 1) for start, end in _JSON_STRING.spans(shadow)]


def _is_json(text: str) -> bool:
    if has_too_many_parts(text):
        return False
    try:
        json.loads(text.lstrip("\ufeff"), strict=False, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True


def cells_of(shadow: bytes) -> list[Span]:
    """The fields of a CSV file, or else the insides of quoted values, in order."""
    for delimiter, field in _FIELDS.items():
        headings = shadow.partition(b"\n")[0].split(delimiter.encode())
        if len(headings) > 1 and all(len(h) <= _LONGEST_HEADING and h[:1] != b" " for h in headings):
            rows = [row for row in _rows(shadow, field) if row[0][0] < row[-1][1]]
            if len(rows) > 1 and 2 * sum(len(row) == len(headings) for row in rows) >= len(rows):
                return [_unquoted(shadow, *cell) for row in rows for cell in _fitted(row, len(headings))]
    return [(start + 1, end - 1) for start, end in _QUOTED.spans(shadow)]


def _rows(shadow: bytes, field: Pattern) -> Iterator[list[Span]]:
    ended = shadow + b"\n"
    row = []
    for start, end in field.spans(ended):
        row.append((start, end - 1))
        if ended[end - 1] == ord("\n"):
            yield row
            row = []


def _fitted(row: list[Span], columns: int) -> list[Span]:
    """A row's cells, or the row as one cell if text planted without quotes has spilled over several."""
    return row if len(row) <= columns else [(row[0][0], row[-1][1])]


def _unquoted(shadow: bytes, start: int, end: int) -> Span:
    field = shadow[start:end].rstrip(b"\r")
    quoted = len(field) > 1 and field[0] == field[-1] == ord('"')
    return start + quoted, start + len(field) - quoted
