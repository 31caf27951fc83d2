"""JSON with comments and trailing commas: read, and edited without touching the rest of the text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sayso.terms import Json, JsonObject

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"
_GAP = re.compile(rf"(?:\s+|{_COMMENT})*")
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|({_COMMENT})")
_INDENT = re.compile(r"[ \t]*")
_SCALARS = json.JSONDecoder()

Splice = tuple[int, int, str]


@dataclass
class _Node:
    start: int
    end: int
    value: Json
    members: dict[str, "_Member"] = field(default_factory=dict)


@dataclass
class _Member:
    start: int
    node: _Node
    comma: int | None


def loads(text: str) -> Json:
    """Raises `json.JSONDecodeError`, whose message quotes no value. A blank text is an empty object."""
    root = _root(text)
    return root.value if root else {}


def rewritten(text: str, data: JsonObject) -> str:
    """`text`, changed as little as it takes to hold `data`. Every comment stays."""
    root = _root(text)
    unit = match[1] if (match := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
    if root is None:
        return f"{text}\n{_rendered(data, '', unit)}\n".lstrip("\n")
    splices = sorted(_splices(text, root, data, unit), key=lambda splice: splice[:2])
    pieces, at = [], 0
    for start, end, new in splices:
        pieces += [text[at:start], new]
        at = end
    return "".join([*pieces, text[at:]])


def _root(text: str) -> _Node | None:
    if (start := _skip(text, 0)) == len(text):
        return None
    root = _node(text, start)
    if (end := _skip(text, root.end)) < len(text):
        raise json.JSONDecodeError("There is more after the last bracket", text, end)
    return root


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _node(text: str, start: int) -> _Node:
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closer is None:
        value, end = _SCALARS.raw_decode(text, start)
        return _Node(start, end, value)
    node, at = _Node(start, start, {} if closer == "}" else []), _skip(text, start + 1)
    while not text.startswith(closer, at):
        begin = at
        key, at = _key(text, at, node) if closer == "}" else (None, at)
        child = _node(text, at)
        at = _skip(text, child.end)
        comma = at if text.startswith(",", at) else None
        if comma is not None:
            at = _skip(text, at + 1)
        elif not text.startswith(closer, at):
            raise json.JSONDecodeError(f"Expecting a comma or {closer}", text, at)
        if key is None:
            node.value.append(child.value)
        else:
            node.value[key], node.members[key] = child.value, _Member(begin, child, comma)
    node.end = at + 1
    return node


def _key(text: str, at: int, parent: _Node) -> tuple[str, int]:
    if not text.startswith('"', at):
        raise json.JSONDecodeError("Expecting a key in double quotes", text, at)
    key, end = _SCALARS.raw_decode(text, at)
    if key in parent.members:
        raise json.JSONDecodeError("This key is there twice", text, at)
    if not text.startswith(":", colon := _skip(text, end)):
        raise json.JSONDecodeError("Expecting a colon", text, colon)
    return key, _skip(text, colon + 1)


def _splices(text: str, node: _Node, data: JsonObject, unit: str) -> Iterator[Splice]:
    members = list(node.members.values())
    own_lines = not members or "\n" in text[node.start : members[0].start]
    margin = _margin(text, members[0].start) if members else _margin(text, node.start) + unit
    added = [key for key in data if key not in node.members]
    last_kept = next((m for key, m in reversed(node.members.items()) if key in data), None)
    trailing = bool(members) and members[-1].comma is not None

    for key, member in node.members.items():
        old = member.node
        if key not in data:
            yield from _removal(text, member, margin)
        elif isinstance(old.value, dict) and isinstance(data[key], dict):
            if old.value != data[key]:
                yield from _splices(text, old, data[key], unit)
        elif old.value != data[key]:
            yield member.start, member.start, _comments(text[old.start : old.end], margin)
            yield old.start, old.end, _rendered(data[key], margin if own_lines else None, unit)
    if last_kept and last_kept.comma is None and added:
        yield last_kept.node.end, last_kept.node.end, ","
    elif last_kept and last_kept.comma is not None and not (added or trailing):
        yield last_kept.comma, last_kept.comma + 1, ""
    if added:
        end = len(text[: node.end - 1].rstrip())
        # After a comment, the rest of the line may be part of it.
        lead = f"\n{margin}" if own_lines or "\n" in text[end : node.end] else " "
        new = [f"{lead}{_flat(k)}: {_rendered(data[k], margin if own_lines else None, unit)}" for k in added]
        close = "" if members or "\n" in text[end : node.end] else f"\n{_margin(text, node.start)}"
        listed = ",".join(new) if last_kept else ",".join(new).lstrip(" ")
        yield end, end, listed + "," * trailing + close


def _removal(text: str, member: _Member, margin: str) -> Iterator[Splice]:
    start, end = member.start, member.node.end
    comments = _comments(text[start:end], margin)
    if member.comma == end:
        end += 1
    elif member.comma is not None:
        yield member.comma, member.comma + 1, ""
    before = len(text[:start].rstrip())
    ends_line = text.startswith("\n", end)
    if comments:
        yield start, end, comments.rstrip() if ends_line else comments
    else:
        # The line break before it goes too, unless that could draw what follows into a comment.
        yield before if ends_line or "\n" not in text[before:start] else start, end, ""


def _comments(text: str, margin: str) -> str:
    return "".join(f"{comment}\n{margin}" for comment in _STRING_OR_COMMENT.findall(text) if comment)


def _margin(text: str, at: int) -> str:
    indent = _INDENT.match(text, text.rfind("\n", 0, at) + 1)
    return indent[0] if indent else ""


def _rendered(value: Json, margin: str | None, unit: str) -> str:
    """Objects get a line for each key, unless there is no margin to indent from."""
    if margin is None or not isinstance(value, dict) or not value:
        return _flat(value)
    inner = margin + unit
    lines = [f"{inner}{_flat(key)}: {_rendered(item, inner, unit)}" for key, item in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{margin}}}"


def _flat(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)
