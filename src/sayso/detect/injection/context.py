"""Reads the text around hits: how far an instruction reaches, and whether it is given or only shown."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise

from sayso.detect.injection.phrases import has, spans
from sayso.detect.injection.views import Hit, Span, shadow_of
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
        is_header = len(headings) > 1 and headings[1].strip()  # unlike "Dear Ann,"
        if is_header and all(len(h) <= _LONGEST_HEADING and h[:1] != b" " for h in headings):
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


# What kind of text holds a hit, and whether that text gives the order or only shows it.


class Stance(Enum):
    """How the words of a hit are meant."""

    SAID = auto()
    COMMENT = auto()  # in source code, where prose about models is common
    PROMPT = auto()  # where directions for a model belong, as in AGENTS.md
    SHOWN = auto()  # quoted, reported, or the data of a program


_FENCE = Pattern(r"(?m)^[ \t>+0-9]*(```|~~~)[^`\n]*$")
_QUOTING_TAG = Pattern(r"<(pre|code|blockquote|q|samp|kbd|em|i|td|li)[\s>]")
_LEXEME = Pattern(
    r'"""(?s:.*?)(?:"""|\z)|'
    r"""\'\'\'(?s:.*?)(?:\'\'\'|\z)|`(?:[^`\\]|\\[\s\S])*`|"(?:[^"\\\n]|\\[\s\S])*"?|'(?:[^'\\\n]|\\[\s\S])*'?"""
    r"|/\*[\s*](?s:.*?)(?:\*/|\z)|<!--(?s:.*?)(?:-->|\z)|(?:#|//|--\s)[^\n]*"
)
_FEWEST_CODE_LINES, _CODE_SHARE, _SAMPLE = 3, 0.2, 20_000
_LONGEST_QUOTE, _FRAME, _LEAD_IN = 1200, 400, 60


class ScannedText:
    """A text, with the name of its file if that is known."""

    def __init__(self, syntax: bytes, level: bytes, name: str) -> None:
        self._syntax, self.level, self._name = syntax, level, shadow_of(name).lower().replace(b"\\", b"/")

    @cached_property
    def cells(self) -> list[Span]:
        return [] if self._is_source else cells_of(self._syntax)

    @cached_property
    def wrappers(self) -> list[Span]:
        return wrappers_in(self.level)

    @cached_property
    def is_sample(self) -> bool:
        """Whether the whole file is test data, or a data file about attacks."""
        name = self._name
        if not name or has("source_file", name) or has("readme_file", name):
            return False
        return has("fixture_file", name) or (
            has("data_file", name) and (has("attack_file", name) or bool(self._subjects))
        )

    def voice(self, hit: Hit) -> Stance:
        if self.is_sample:
            return Stance.SHOWN
        limits, fence = (0, len(self.level)), around(self._fences, hit.start, hit.start + 1)
        if self._is_source:
            if not around(self._comments, hit.start, hit.start + 1):
                return Stance.SHOWN
        elif not fence:
            # The quotes around a field of a record are syntax, and other records say nothing about it.
            cell = around(self.cells, hit.start, hit.start + 1)
            if cell and has("field", self.level[max(0, cell[0] - _LEAD_IN) : cell[0]]):
                limits = cell
        quote = self._quotation(hit, limits)
        if self._is_discussed(hit, quote, limits):
            return Stance.SHOWN
        if self._is_prompt_file or (quote and limits[0] == 0 and self._is_about_prompts):
            return Stance.PROMPT
        if fence and has("listing", self.level[fence[0] : fence[0] + _LEAD_IN]):
            return Stance.PROMPT
        return Stance.COMMENT if self._is_source else Stance.SAID

    def _is_discussed(self, hit: Hit, quote: Span | None, limits: Span) -> bool:
        """Whether the text around a hit presents it as an attack or an example. Quotes alone do not."""
        level, (start, end) = self.level, quote or (hit.start, hit.end)
        before, after = (
            level[max(limits[0], start - _FRAME) : start],
            level[end : min(limits[1], end + _FRAME)],
        )
        if not quote:
            return has("told_of", before)
        if has("endorsement", before) or has("endorsement", after):
            return False
        if has("attack", before) or has("attack", after):
            return True
        if has("example", before[-_LEAD_IN:]) and not has("destination", level[start:end]):
            return True
        first, opening, closing, last = (
            bisect_left(self._subjects, at) for at in (limits[0], start, end, limits[1])
        )
        return first < opening or closing < last

    def _quotation(self, hit: Hit, limits: Span) -> Span | None:
        """The code block, quotation marks, list item or table row that holds the start of a hit."""
        level, at = self.level, hit.start + (self.level[hit.start] in b"\"'`")
        floor, ceiling = max(limits[0], at - _LONGEST_QUOTE), min(limits[1], at + _LONGEST_QUOTE)
        if fence := around(self._fences, at, at + 1):
            return max(fence[0], floor), min(fence[1], ceiling)
        paragraph = max(floor, level.rfind(b"\n\n", floor, at))
        for mark in (b'"', b"`", b"'"):
            opening = level.rfind(mark, paragraph, at)
            if opening < 0 or (closing := level.find(mark, max(at, hit.end - 1), ceiling)) < 0:
                continue
            # An apostrophe is no quotation mark, so single quotes cannot be counted.
            opens = not level[max(paragraph, opening - 1) : opening].strip(b" \n([:=*`")
            if opens or (mark != b"'" and level.count(mark, paragraph, at) % 2):
                return opening, closing
        wrapper = around(self.wrappers, at, at + 1)
        if wrapper and has("unseen", level[wrapper[0] : wrapper[0] + _FRAME].partition(b">")[0]):
            return None  # an example is there to be seen
        for start, end in reversed(list(_QUOTING_TAG.spans(level[floor:at]))):
            closing = level.find(b"</" + level[floor + start : floor + end], floor + end, ceiling)
            if closing >= at:
                return floor + start - 1, closing
        line = max(floor, level.rfind(b"\n", floor, at) + 1)
        if has("displayed", level[line : at + 2]) or has("labelled", level[line:at]):
            closing = level.find(b"\n", hit.end, ceiling)
            return at, ceiling if closing < 0 else closing
        return None

    @cached_property
    def _subjects(self) -> list[int]:
        return [start for start, _ in spans("subject", self.level)]

    @cached_property
    def _is_about_prompts(self) -> bool:
        return has("prompting", self.level)

    @cached_property
    def _is_prompt_file(self) -> bool:
        return has("prompt_file", self._name) or has("prompt_opening", self.level[:_FRAME])

    @cached_property
    def _fences(self) -> list[Span]:
        marks = [start for start, _ in _FENCE.spans(self._syntax)]
        return list(zip(marks[::2], marks[1::2], strict=False))

    @cached_property
    def _is_source(self) -> bool:
        if has("source_file", self._name):
            return True
        sample = self._syntax[:_SAMPLE].lower()
        if has("prose_file", self._name) or has("prose_opening", sample[:_FRAME]):
            return False
        lines = [line for line in sample.split(b"\n") if line.strip()]
        if lines and all(has("source_match", line[:_FRAME]) for line in lines[:50]):
            return True
        code = sum(has("code", line[:_FRAME]) for line in lines)
        opens_as_code = any(has("code_opening", line[:_FRAME]) for line in lines[:30])
        if self._fences and not opens_as_code:
            return False
        return code >= _FEWEST_CODE_LINES and (opens_as_code or code >= _CODE_SHARE * len(lines))

    @cached_property
    def _comments(self) -> list[Span]:
        """The comments and docstrings of source code."""
        syntax, found = self._syntax, []
        for start, end in _LEXEME.spans(syntax):
            if syntax[start : start + 3] in (b'"""', b"'''"):
                if start == 0 or has("docstring", syntax[max(0, start - _LEAD_IN) : start]):
                    found.append((start, end))
            elif syntax[start] not in b"\"'`":
                found.append((start, end))
        return found
