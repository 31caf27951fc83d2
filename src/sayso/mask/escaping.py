"""Escapes a value for its place in a text, so that a restored token never changes the syntax around it.

Each format is a class whose `escape` returns the text to write, or None if the value cannot be written
there safely. Pygments tells strings and comments from code.
"""

import csv
import html
import json
import re
import shlex
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from sayso.limits import has_too_many_parts
from sayso.mask.values import Span, splice

LONGEST_LEXED = 1_000_000
_NEVER_ESCAPED = re.compile(r"[\w .@+/=()-]*")
_LINE_BREAK = re.compile(r"[\r\n]")
_BACKSLASHED = {"\\": "\\\\", "\n": "\\n", "\r": "\\r"}
_OPENING = r"(?P<prefix>[A-Za-z@$]{0,3})(?P<quote>\"\"\"|'''|[\"'`])"
_STRING = re.compile(rf"{_OPENING}(?:\\.|(?!(?P=quote)).)*+(?P=quote)", re.DOTALL)
_STRING_WITHOUT_BACKSLASHES = re.compile(r"""(?P<prefix>)(?P<quote>["'`]).*?(?P=quote)""", re.DOTALL)
_QUOTE_OF_KIND = {"Single": "'", "Double": '"', "Backtick": "`"}


class Text:
    """Prose, or a format that Sayso does not know. Nothing is escaped in it."""

    def __init__(self, text: str, spans: Sequence[Span], lexer: str = "") -> None:
        """`spans` are the places of the values, sorted. `lexer` is Pygments' name for the language."""
        self.text, self._spans, self._lexer = text, spans, lexer

    def write(self, span: Span, plain: str, as_read: str) -> str | None:
        """The text for `span`. `as_read` is the value with the escapes of the place where it was read."""
        before = self._line_before(span)
        if "\0" in as_read:  # UTF-16 that a server misread, in a copy of the same
            return as_read if "\0" in self.text else self.write(span, plain, plain)
        if "%" in as_read and re.search(r"://\S*\Z", before):
            plain = as_read
        if as_read != plain and self._keeps_escapes(span, plain, as_read):
            return as_read
        return plain if _NEVER_ESCAPED.fullmatch(plain) else self.escape(span, plain)

    def escape(self, span: Span, plain: str) -> str | None:
        return plain

    def _keeps_escapes(self, span: Span, plain: str, as_read: str) -> bool:
        """Between quotes, the text is taken to be a copy of the one that the value was read in."""
        before = self._line_before(span)
        return before.count('"') % 2 == 1 or before.endswith("'")

    def _line_before(self, span: Span) -> str:
        return self.text[max(0, span.start - 2000) : span.start].rpartition("\n")[2]

    @cached_property
    def _blanked(self) -> str:
        """The text with a plain word of the same length in place of each value."""
        return splice(self.text, [(s.start, s.end, "x" * (s.end - s.start)) for s in self._spans])


class Markdown(Text):
    def escape(self, span: Span, plain: str) -> str | None:
        if not self._line_before(span).lstrip().startswith("|"):
            return plain
        return None if _LINE_BREAK.search(plain) else plain.replace("|", "\\|")


class Json(Text):
    def escape(self, span: Span, plain: str) -> str | None:
        return json.dumps(plain, ensure_ascii=False)[1:-1]

    def _keeps_escapes(self, span: Span, plain: str, as_read: str) -> bool:
        try:
            return bool(json.loads(f'"{as_read}"') == plain)
        except ValueError:
            return False


class Csv(Text):
    def escape(self, span: Span, plain: str) -> str | None:
        text, delimiter = self._blanked, self._delimiter
        if bisect_right(self._quoted_edges, span.start) % 2:
            return plain.replace('"', '""')
        if not (re.search(r'["\r\n]', plain) or delimiter in plain) or self._fills_cells(span, plain):
            return plain
        neighbours = text[max(0, span.start - 1) : span.start] + text[span.end : span.end + 1]
        is_whole_cell = not neighbours.strip(f"{delimiter}\r\n\ufeff")
        return '"{}"'.format(plain.replace('"', '""')) if is_whole_cell else None

    def _keeps_escapes(self, span: Span, plain: str, as_read: str) -> bool:
        return False

    def _fills_cells(self, span: Span, plain: str) -> bool:
        """Whether the value is several cells, such as a street and a town, that its row lacks without it."""
        text = self._blanked
        start, end = text.rfind("\n", 0, span.start) + 1, text.find("\n", span.end)
        row = text[start : end if end >= 0 else None]
        missing = self._cells(self._header) - self._cells(row)
        return not re.search(r'["\r\n]', plain) and plain.count(self._delimiter) <= missing

    def _cells(self, line: str) -> int:
        return len(next(csv.reader([line.replace("\r", "")[:100_000]], delimiter=self._delimiter), []))

    @cached_property
    def _header(self) -> str:
        """The first of the widest opening lines, since a title may stand above the header."""
        lines = re.sub(r'"[^"]*"', "x", self._blanked[:10_000]).splitlines()[:5] or [""]
        return max(lines, key=lambda line: max(map(line.count, ",;\t|")))

    @cached_property
    def _delimiter(self) -> str:
        return "\t" if self._lexer == "tsv" else max(",;\t|", key=self._header.count)

    @cached_property
    def _quoted_edges(self) -> list[int]:
        cell = rf'(?<![^\r\n\ufeff"{re.escape(self._delimiter)}]) *"[^"]*"'
        return [edge for found in re.finditer(cell, self._blanked) for edge in found.span()]


class CodePlace(NamedTuple):
    """Where a value stands in source code."""

    kind: tuple[str, ...]
    """Pygments' token type, such as `("Literal", "String", "Single")`."""
    quote: str = ""
    """What opens the string around it; empty outside a string."""
    prefix: str = ""
    """The letters before that quote, in lower case."""


class SourceCode(Text):
    """A language whose strings use backslashes, as C, Python, JavaScript, Java, Go and Rust do."""

    _strings = _STRING

    def escape(self, span: Span, plain: str) -> str | None:
        if len(self.text) > LONGEST_LEXED:
            return None
        place = self._place(span)
        if place.quote:
            # The lexer and our reading of the quotes differ inside an interpolation.
            is_sure = _QUOTE_OF_KIND.get("".join(place.kind[-1:]), place.quote[0]) == place.quote[0]
            return self._in_string(place, plain) if is_sure else None
        if "Comment" in place.kind:
            return None if re.search(r"[\r\n]|\*/|-->|]]>", plain) else plain
        return self._bare(span, place, plain)

    def _keeps_escapes(self, span: Span, plain: str, as_read: str) -> bool:
        return False

    def _in_string(self, place: CodePlace, plain: str) -> str | None:
        is_raw = set(place.prefix) & {"r", "@"} or (self._lexer, place.quote[0]) in _RAW_STRINGS
        text = _raw(place, plain) if is_raw else _backslashed(plain, place.quote[0])
        if text and set(place.prefix) & {"f", "$"}:
            return text.replace("{", "{{").replace("}", "}}")
        opener = None if is_raw else _INTERPOLATION.get((self._lexer, place.quote[0]))
        return re.sub(opener, r"\\\g<0>", text) if text and opener else text

    def _bare(self, span: Span, place: CodePlace, plain: str) -> str | None:
        return plain

    def _place(self, span: Span) -> CodePlace:
        starts, kinds, strings = self._lexed
        kind = kinds[bisect_right(starts, span.start) - 1]
        before = bisect_right(strings, span.start, key=lambda string: string.start("quote"))
        if before and span.start < (string := strings[before - 1]).end():
            return CodePlace(kind, string["quote"], string["prefix"].lower())
        return CodePlace(kind)

    @cached_property
    def _lexed(self) -> tuple[list[int], list[tuple[str, ...]], list[re.Match[str]]]:
        """Where each of Pygments' tokens starts, its type, and the whole string literals."""
        from pygments.lexers import get_lexer_by_name  # slow to import, and rarely needed

        starts, kinds, pieces, at = [], [], [], 0
        for _, token_type, text in get_lexer_by_name(self._lexer).get_tokens_unprocessed(
            self._blanked + "\n"
        ):
            kind = tuple(token_type)
            starts.append(at)
            kinds.append(kind)
            pieces.append(text if "String" in kind and "Interpol" not in kind else " " * len(text))
            at += len(text)
        return starts, kinds, list(self._strings.finditer("".join(pieces)))


class SingleQuotedAsIs(SourceCode):
    """PHP, Ruby and Perl, where single quotes know no escape but those of the quote and the backslash."""

    def _in_string(self, place: CodePlace, plain: str) -> str | None:
        return re.sub(r"[\\']", r"\\\g<0>", plain) if place.quote == "'" else super()._in_string(place, plain)


class Sql(SourceCode):
    _strings = _STRING_WITHOUT_BACKSLASHES

    def _in_string(self, place: CodePlace, plain: str) -> str | None:
        # A file does not say its dialect, and dialects differ on backslashes.
        return None if "\\" in plain else plain.replace(place.quote, place.quote * 2)

    def _bare(self, span: Span, place: CodePlace, plain: str) -> str | None:
        return None


class PowerShell(Sql):
    def _in_string(self, place: CodePlace, plain: str) -> str | None:
        return (
            re.sub("['‘’]", r"\g<0>\g<0>", plain)
            if place.quote == "'"
            else re.sub('["“”$`]', r"`\g<0>", plain)
        )


class Shell(SourceCode):
    _strings = re.compile(
        r"""(?P<prefix>)(?P<quote>['"])(?:(?<=')[^']*|(?<=")(?:\\.|[^"\\])*+)(?P=quote)""", re.DOTALL
    )

    def _in_string(self, place: CodePlace, plain: str) -> str | None:
        return plain.replace("'", "'\\''") if place.quote == "'" else re.sub(r'["$`\\]', r"\\\g<0>", plain)

    def _bare(self, span: Span, place: CodePlace, plain: str) -> str | None:
        if "String" in place.kind:  # a here-document
            return None if re.search(r"[$`\\]", plain) else plain
        return shlex.quote(plain)

    def write(self, span: Span, plain: str, as_read: str) -> str | None:
        """A space ends a word here, which it does in no other format."""
        return self.escape(span, plain) if " " in plain else super().write(span, plain, as_read)


class Dotenv(Text):
    def escape(self, span: Span, plain: str) -> str | None:
        """Readers of `.env` files agree on little beyond this."""
        quote = self._line_before(span).partition("=")[2].lstrip()[:1]
        if quote == '"':
            return _backslashed(plain, quote)
        if quote == "'":
            return None if quote in plain else plain
        return None if re.search(r"""[\r\n]|\s#|^["']""", plain) else plain

    def _keeps_escapes(self, span: Span, plain: str, as_read: str) -> bool:
        return False


class Yaml(SourceCode):
    _strings = Shell._strings

    def _in_string(self, place: CodePlace, plain: str) -> str | None:
        if place.quote == '"':
            return _backslashed(plain, '"')
        return None if _LINE_BREAK.search(plain) else plain.replace("'", "''")

    def _bare(self, span: Span, place: CodePlace, plain: str) -> str | None:
        before = self._line_before(span)
        if "Constant" in place.kind or "Block" in place.kind:  # a block scalar
            return plain.replace("\n", "\n" + re.findall(r"^ *", before)[0])
        is_first = re.search(r"(^|[:-] |[\[{,]) *\Z", before)
        ends_it = r"[\r\n]|:\s|:$|\s#" + ("|[][{},]" if "Variable" in place.kind else "")
        if not (re.search(ends_it, plain) or (is_first and plain[0] in "!&*[]{}#|>%@`\"',?")):
            return plain
        is_last = re.compile(r" *($|[\r\n,\]}]|: | #)").match(self.text, span.end)
        return json.dumps(plain, ensure_ascii=False) if is_first and is_last else None


class Markup(SourceCode):
    """HTML and XML."""

    def _in_string(self, place: CodePlace, plain: str) -> str | None:
        if "".join(place.kind[-1:]) == "String":  # an attribute
            return html.escape(plain)
        return None if "</" in plain else super()._in_string(place, plain)

    def _bare(self, span: Span, place: CodePlace, plain: str) -> str | None:
        return html.escape(plain, quote=False)

    def _keeps_escapes(self, span: Span, plain: str, as_read: str) -> bool:
        return html.unescape(as_read) == plain and not re.search("[<>\"']", as_read)


_RAW_STRINGS = {("go", "`"), ("toml", "'")}
_INTERPOLATION = {
    **{(lexer, "`"): r"\$(?=\{)" for lexer in ("javascript", "typescript", "jsx", "tsx", "html")},
    **{(lexer, '"'): r"\$" for lexer in ("php", "kotlin", "groovy", "dart")},
    ("dart", "'"): r"\$",
    ("perl", '"'): "[$@]",
    ("ruby", '"'): r"#(?=[{$@])",
}
_FORMATS: dict[type[Text], str] = {
    Markdown: "md markdown",
    Json: "json jsonl ndjson jsonc ipynb",
    Csv: "csv tsv",
    SourceCode: "py:python pyi:python js:javascript mjs:javascript cjs:javascript ts:typescript "
    "mts:typescript jsx tsx java kt:kotlin kts:kotlin scala groovy gradle:groovy c h:c cpp cc:cpp hpp:cpp "
    "cs:csharp go rs:rust swift dart lua r toml tf:terraform css",
    SingleQuotedAsIs: "php rb:ruby pl:perl",
    Sql: "sql",
    PowerShell: "ps1:powershell",
    Shell: "sh:bash bash zsh:bash bashrc:bash zshrc:bash envrc:bash",
    Dotenv: "env",
    Yaml: "yaml yml:yaml",
    Markup: "html htm:html xhtml:html vue:html xml svg:xml plist:xml",
}
"""File extensions, each with its Pygments lexer after a colon where the two names differ."""
_BY_EXTENSION = {
    entry.partition(":")[0]: (text_class, entry.rpartition(":")[2])
    for text_class, entries in _FORMATS.items()
    for entry in entries.split()
}


def format_of(text: str, spans: Sequence[Span], file_name: str = "") -> Text:
    """The format of `text`: JSON if it parses as that, else the one that its file's name tells."""
    if is_json(text):
        return Json(text, spans)
    # The last known extension counts, as in `.env.local` and `people.csv.bak`.
    extensions = re.split(r"[/\\]", file_name.lower())[-1].split(".")[:0:-1]
    text_class, lexer = next(filter(None, map(_BY_EXTENSION.get, extensions)), (Text, ""))
    return text_class(text, spans, lexer)


def is_json(text: str) -> bool:
    """Whether `text` is a JSON object or array. One too large to parse counts, which is the safe side."""
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        return has_too_many_parts(text) or json.loads(text) is not None
    except (ValueError, RecursionError):
        return False


def _backslashed(plain: str, quote: str) -> str:
    return plain.translate(str.maketrans({**_BACKSLASHED, quote: f"\\{quote}"}))


def _raw(place: CodePlace, plain: str) -> str | None:
    """A raw string has no escapes, so it can hold nothing that would end it."""
    breaks_the_line = len(place.quote) == 1 and place.quote != "`" and _LINE_BREAK.search(plain)
    return None if place.quote[0] in plain or plain.endswith("\\") or breaks_the_line else plain
