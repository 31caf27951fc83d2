"""Reads either client's events into one shape."""

import json
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeVar

from sayso.doors.hooks.answers import BEFORE, DISPLAY, PROMPTS
from sayso.errors import InputError
from sayso.terms import Json, JsonObject

T = TypeVar("T")
# How Claude Code opens a turn that nobody typed.
_UNTYPED = ("<", "Another Claude session")


class Stage(Enum):
    """The moment at which a hook runs."""

    PROMPT = auto()
    BEFORE = auto()
    AFTER = auto()
    FILE = auto()
    """A file has been read, and can be held back but not changed."""
    DISPLAY = auto()
    """Lines of the model's answer are about to appear on screen."""


@dataclass(frozen=True)
class Event:
    """A prompt or a tool call, as either client's hooks report it."""

    stage: Stage
    conversation: str
    cwd: str | None
    tool: str = ""
    server: str | None = None
    """The client's name for an MCP tool's server; empty if it does not say. None for a built-in tool."""
    arguments: JsonObject = field(default_factory=dict, repr=False)
    output: Json = field(default=None, repr=False)
    typed: str = field(default="", repr=False)
    rewrites: bool = True
    """The answer can change the arguments, or the output."""
    failed: bool = False


def read_event(client: str, raw: JsonObject) -> Event | None:
    """Read a client's event. Returns None for one that Sayso has no use for.

    Raises:
        InputError: It is not in the client's format.
    """
    name = _get(raw, "hook_event_name", str)
    if client == "claude-code" and "cursor_version" in raw:
        return None  # Cursor runs Claude Code's hooks besides its own
    if name[:1].islower() != (client == "cursor"):
        raise InputError(f"This is no event of {client}. Check the client's name after `sayso hook`.")
    conversation = str(raw.get("conversation_id") or raw.get("session_id") or "")[:128]
    cwd = raw.get("cwd") or next(iter(raw.get("workspace_roots") or ()), None)
    if name in PROMPTS:
        prompt = _get(raw, "prompt", str)
        is_typed = raw.get("source", "user") == "user" and not prompt.lstrip().startswith(_UNTYPED)
        return Event(Stage.PROMPT, conversation, cwd, typed=prompt if is_typed else "")
    if name == DISPLAY:
        return Event(Stage.DISPLAY, conversation, cwd, output=_get(raw, "delta", str))
    if name == "beforeReadFile":
        path, content = {"file_path": _get(raw, "file_path", str)}, _get(raw, "content", str)
        return Event(Stage.FILE, conversation, cwd, "Read", None, path, content, rewrites=False)
    if name == "beforeShellExecution":
        command = {"command": _get(raw, "command", str)}
        return Event(Stage.BEFORE, conversation, cwd, "Shell", None, command, rewrites=False)
    if name not in (*BEFORE, "PostToolUse", "PostToolUseFailure", "postToolUse"):
        return None
    server, tool = _server_and_tool(raw)
    arguments = _get({"tool_input": _unpacked(raw.get("tool_input"))}, "tool_input", dict)
    about = (conversation, cwd, tool, server, arguments)
    if name in BEFORE:
        return Event(Stage.BEFORE, *about, rewrites=name != "beforeMCPExecution")
    if name == "PostToolUseFailure":
        return Event(Stage.AFTER, *about, _get(raw, "error", str), rewrites=False, failed=True)
    if name == "PostToolUse":
        return Event(Stage.AFTER, *about, _get(raw, "tool_response", object))
    if server is None and tool in ("Read", "Write"):
        return None  # beforeReadFile has had the one, and the other only says that it is done
    output = _unpacked(_get(raw, "tool_output", object))
    return Event(Stage.AFTER, *about, output, rewrites=server is not None)


def _server_and_tool(raw: JsonObject) -> tuple[str | None, str]:
    name = _get(raw, "tool_name", str)
    if name.startswith("mcp__"):
        server, _, tool = name.removeprefix("mcp__").partition("__")
        return server, tool
    if name.startswith("MCP:") or raw["hook_event_name"] == "beforeMCPExecution":
        return str(raw.get("mcp_server_name") or ""), name.removeprefix("MCP:")
    return None, name


def _get(raw: JsonObject, key: str, kind: type[T]) -> T:
    if key not in raw or not isinstance(value := raw[key], kind):
        raise InputError(f"The event has no usable `{key}`. Check that the client and Sayso are up to date.")
    return value


def _unpacked(value: Json) -> Json:
    """Cursor gives some objects as JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) and value.startswith(("{", "[")) else value
    except ValueError:
        return value
