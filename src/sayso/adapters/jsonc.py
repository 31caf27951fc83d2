"""JSON with comments and trailing commas: read, and edited without touching the rest of the text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sayso.mask.walk import Path
from sayso.terms import Json, JsonObject

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
_COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"
_GAP = re.compile(rf"(?:\s+|{_COMMENT})*")
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|({_COMMENT})")
_INDENT = re.compile(r"[ \t]*")
_SCALARS = json.JSONDecoder()

Splice = tuple[int, int, str]


@dataclass
class JsonNode:
    """One value, and where it stands in the text."""

    path: Path
    lead: int
    """Where its key starts; without a key, where the value does."""
    start: int
    end: int
    value: Json
    children: list["JsonNode"] = field(default_factory=list)
    comma: int | None = None


def loads(text: str) -> Json:
    """Parse JSON with comments; a blank text is an empty object. A JSONDecodeError quotes no value."""
    root = _root(text)
    return root.value if root else {}


def rewritten(text: str, data: JsonObject) -> str:
    """Change `text` as little as it takes to hold `data`. Every comment stays."""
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


def places_in(text: str) -> list[JsonNode]:
    """Every value, each after those inside it. A key that is written twice is listed twice."""
    root = _root(text, unique_keys=False)
    return list(_walk(root)) if root else []


def with_value(text: str, path: Path, value: Json) -> str:
    """Set a key, making the objects above it; or, for an index past the end, add to a list."""
    nodes = {node.path: node for node in places_in(text)}
    while path not in nodes and path[:-1] not in nodes:
        path, value = path[:-1], [value] if isinstance(path[-1], int) else {path[-1]: value}
    if old := nodes.get(path):
        return text[: old.start] + _flat(value) + text[old.end :]
    written = f"{_flat(path[-1])}: {_flat(value)}" if isinstance(path[-1], str) else _flat(value)
    if not (parent := nodes[path[:-1]]).children:
        return text[: parent.start + 1] + written + text[parent.end - 1 :]
    last = parent.children[-1]
    gap = text[len(text[: last.lead].rstrip()) : last.lead]
    return f"{text[: last.end]},{gap or ' '}{written}{text[last.end :]}"


def without_item(text: str, path: Path, index: int) -> str:
    """Take an item out of the list at `path`, with one of its commas."""
    parent = {node.path: node for node in places_in(text)}[path]
    items = parent.children
    if index + 1 < len(items):
        return text[: items[index].start] + text[items[index + 1].start :]
    if index:
        return text[: items[index - 1].end] + text[items[index].end :]
    return text[: parent.start + 1] + text[parent.end - 1 :]


def _walk(node: JsonNode) -> Iterator[JsonNode]:
    for child in node.children:
        yield from _walk(child)
    yield node


def _root(text: str, unique_keys: bool = True) -> JsonNode | None:
    if (start := _skip(text, 0)) == len(text):
        return None
    root = _node(text, (), start, start, unique_keys)
    if (end := _skip(text, root.end)) < len(text):
        raise json.JSONDecodeError("There is more after the last bracket", text, end)
    return root


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _node(text: str, path: Path, lead: int, start: int, unique_keys: bool) -> JsonNode:
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closer is None:
        value, end = _SCALARS.raw_decode(text, start)
        return JsonNode(path, lead, start, end, value)
    members: dict[str | int, Json] = {}
    children, at = list[JsonNode](), _skip(text, start + 1)
    while not text.startswith(closer, at):
        key, value_at = _key(text, at) if closer == "}" else (len(children), at)
        if unique_keys and key in members:
            raise json.JSONDecodeError("This key is there twice", text, at)
        children.append(child := _node(text, (*path, key), at, value_at, unique_keys))
        members[key], at = child.value, _skip(text, child.end)
        if text.startswith(",", at):
            child.comma, at = at, _skip(text, at + 1)
        elif not text.startswith(closer, at):
            raise json.JSONDecodeError(f"Expecting a comma or {closer}", text, at)
    return JsonNode(path, lead, start, at + 1, members if closer == "}" else list(members.values()), children)


def _key(text: str, at: int) -> tuple[str, int]:
    if not text.startswith('"', at):
        raise json.JSONDecodeError("Expecting a key in double quotes", text, at)
    key, end = _SCALARS.raw_decode(text, at)
    if not text.startswith(":", colon := _skip(text, end)):
        raise json.JSONDecodeError("Expecting a colon", text, colon)
    return key, _skip(text, colon + 1)


def _splices(text: str, node: JsonNode, data: JsonObject, unit: str) -> Iterator[Splice]:
    members = node.children
    own_lines = not members or "\n" in text[node.start : members[0].lead]
    margin = _margin(text, members[0].lead) if members else _margin(text, node.start) + unit
    added = [key for key in data if key not in node.value]
    last_kept = next((m for m in reversed(members) if m.path[-1] in data), None)
    trailing = bool(members) and members[-1].comma is not None

    for key, old in zip(node.value, members, strict=True):
        if key not in data:
            yield from _removal(text, old, margin)
        elif isinstance(old.value, dict) and isinstance(data[key], dict):
            if old.value != data[key]:
                yield from _splices(text, old, data[key], unit)
        elif old.value != data[key]:
            yield old.lead, old.lead, _comments(text[old.start : old.end], margin)
            yield old.start, old.end, _rendered(data[key], margin if own_lines else None, unit)
    if last_kept and last_kept.comma is None and added:
        yield last_kept.end, last_kept.end, ","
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


def _removal(text: str, member: JsonNode, margin: str) -> Iterator[Splice]:
    start, end = member.lead, member.end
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
    """Write a value. An object gets a line for each key, unless there is no margin to indent from."""
    if margin is None or not isinstance(value, dict) or not value:
        return _flat(value)
    inner = margin + unit
    lines = [f"{inner}{_flat(key)}: {_rendered(item, inner, unit)}" for key, item in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{margin}}}"


def _flat(value: Json) -> str:
    # Letters stay readable; only a lone surrogate, which UTF-8 cannot hold, is escaped.
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace").decode("utf-8")
