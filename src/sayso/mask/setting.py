"""The key and URL host that a token stands under.

It is always read from masked text, on the way in as on the way out, so a line that the agent
copies has the setting that it had.
"""

import re
from typing import NamedTuple

_REACH = 400
_KEY = re.compile(
    r"""
    (?<![\w.-]) (?P<key>[A-Za-z_][\w.-]{0,80}) [\\"'\]]{0,3} [ \t]{0,40} (?::=|=>|=|:(?!//))
    (?: [\s"'`\\\[(,|>-] | \0 | (?:Bearer|Basic|Token)[ ] | [bfr]["'] )*+
    (?: [A-Za-z][\w+.-]*:// [^\s"']* )? \Z
    """,
    re.VERBOSE,
)
_ELEMENT = re.compile(r"<(?P<key>[A-Za-z_][\w:.-]{0,80})>\s*\Z")
_EARLIER_TOKEN = re.compile(r"<vg:[A-Z_]+:[0-9A-Z]+>|\{\{vault:[\w.-]+\}\}")
_SCHEME = re.compile(r"""//[^\s"'<>]*\Z""")
_AUTHORITY = re.compile(r"""//([^\s/?#"'\\]*)""")


class Setting(NamedTuple):
    key: str = ""
    host: str = ""


def setting_of(text: str, start: int, end: int, leaf_key: str | None = None) -> Setting:
    """The setting of the token at `text[start:end]`, where `text` is the value of `leaf_key`."""
    if end - start == len(text) and leaf_key and leaf_key not in ("text", "content"):
        return Setting(leaf_key.lower())
    before = _EARLIER_TOKEN.sub("\0", text[max(0, start - _REACH) : start])
    host = ""
    if url := _SCHEME.search(before):
        after = _EARLIER_TOKEN.sub(lambda token: token[0].strip("<>"), text[end : end + _REACH])
        authority = _AUTHORITY.match(f"{url[0]}\0{after}")
        host = (authority[1].rpartition("@")[2].lower() if authority else "") or "?"
    key = _KEY.search(before) or _ELEMENT.search(before)
    return Setting(key["key"].lower() if key else "", host)


def quote_before(text: str, start: int) -> Setting:
    """The setting of a value that is no hard line: only the quote mark that opens it, if any."""
    return _QUOTED.get(text[start - 1], _UNQUOTED) if start else _UNQUOTED


_UNQUOTED = Setting()
_QUOTED = {quote: Setting(quote) for quote in "\"'`"}
