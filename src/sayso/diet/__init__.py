"""Spends less of the model's context, and loses nothing. Pure: a model for ranking is handed in.

A *tool* is an MCP tool definition, as JSON. The *fixed tools* are Sayso's own three, which stand in
for a long list. A *term* is a word as ranking compares it: split from its neighbours, folded, stemmed.
"""

import json
import tomllib
from collections.abc import Iterable
from importlib.resources import files

from sayso.diet.pruning import prune
from sayso.diet.search import Embed, Index
from sayso.terms import Json, JsonObject
from sayso.tokens import TOKEN

__all__ = [
    "CALL_TOOL", "EXPAND", "FIXED_TOOLS", "SEARCH_TOOLS", "Embed", "Index", "cut", "fitting", "matches_text",
    "model_tokens", "pages", "prune",
]  # fmt: skip


_BYTES_PER_TOKEN = 4


def compact(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def model_tokens(value: Json) -> int:
    """An estimate of the model tokens in a text, or in any other value written as compact JSON."""
    text = value if isinstance(value, str) else compact(value)
    # Bytes, not characters: a CJK character costs far more than a Latin letter.
    return -(-len(text.encode("utf-8", "replace")) // _BYTES_PER_TOKEN)


SEARCH_TOOLS = "sayso_search_tools"
CALL_TOOL = "sayso_call_tool"
EXPAND = "sayso_expand"
_ANSWER_TOKENS = 4500

_DEFINITIONS = (files(__package__) / "data" / "fixed_tools.toml").read_text("utf-8")
FIXED_TOOLS: list[JsonObject] = tomllib.loads(_DEFINITIONS)["tool"]


def fitting(tools: Iterable[JsonObject], budget: int = _ANSWER_TOKENS) -> list[JsonObject]:
    """The matches that fit an answer of `budget` tokens, in their order.

    No schema is cut, and the first match stays whatever its size, so any tool can be had by its name.
    """
    kept: list[JsonObject] = []
    for tool in tools:
        if not kept or model_tokens(matches_text([*kept, tool])) <= budget:
            kept.append(tool)
    return kept


def matches_text(tools: Iterable[JsonObject]) -> str:
    """The answer to a search: all that the model needs to call each of `tools`."""
    matches = [
        {
            "name": tool["name"],
            "description": tool.get("description") or "",
            "inputSchema": tool.get("inputSchema", {"type": "object"}),
        }
        for tool in tools
    ]
    return compact({"matches": matches})


# Where an overlong, already masked text may be divided.

# More than the longest token, so only this much on each side of a cut needs searching.
_REACH = 128
# Ending on a whole line is worth up to a fifth of the room.
_NEAR = 0.2


def cut(text: str, limit: int) -> int:
    """Where the kept head ends: at most `limit`, at a line end if one is near, never inside a token."""
    return _end(text, 0, max(limit, 0))


def pages(text: str, size: int) -> list[str]:
    """`text` in pieces that join to it. Only a single token longer than `size` makes a longer page."""
    if size < 1:
        raise ValueError("a page holds at least one character")
    found = []
    start = 0
    while start < len(text):
        end = _end(text, start, size)
        if end == start:
            token = TOKEN.match(text, start)
            end = token.end() if token else start + 1
        found.append(text[start:end])
        start = end
    return found


def _end(text: str, start: int, room: int) -> int:
    end = start + room
    if end >= len(text):
        return len(text)
    # No token holds a line break, so a line end is always safe.
    newline = text.rfind("\n", max(start, end - int(room * _NEAR) - 1), end)
    if newline >= 0:
        return newline + 1
    for token in TOKEN.finditer(text, max(start, end - _REACH), end + _REACH):
        if token.start() < end < token.end():
            return token.start()
    return end - 1 if end > start and text.startswith("\r\n", end - 1) else end
