"""Writes a first graph, and changes a graph's file in place, keeping its comments and layout."""

import codecs
import json
from collections.abc import Iterable, Mapping
from datetime import date
from importlib.resources import files
from pathlib import Path

from sayso.adapters.graph_file import GraphError, GraphFile, parse_graph
from sayso.adapters.jsonc import with_value, without_item
from sayso.errors import file_errors
from sayso.home import replacing
from sayso.policy.checks.action import graph_action, stated_tier
from sayso.policy.graph import Suggestion
from sayso.policy.graph.model import LISTS
from sayso.policy.policy import Policy
from sayso.policy.tools import Tool, describe
from sayso.terms import ActionTier, Capability, JsonObject, Tier


def stamp_review(file: GraphFile, today: date) -> None:
    _save(file, with_value(file.text, ("last_reviewed",), today.isoformat()))


def apply(file: GraphFile, suggestions: Iterable[Suggestion]) -> None:
    edited = file
    for domain, action, move_to, *_ in suggestions:
        text, lists = edited.text, edited.data.get("domains", {}).get(domain, {})
        for name in LISTS:
            for index in reversed([n for n, listed in enumerate(lists.get(name, ())) if listed == action]):
                text = without_item(text, ("domains", domain, name), index)
        text = with_value(text, ("domains", domain, move_to, len(lists.get(move_to, ()))), action)
        edited = parse_graph(text, file.path)
    _save(file, edited.text)


def _save(file: GraphFile, text: str) -> None:
    parse_graph(text, file.path)
    with file_errors(f"Cannot write {file.path}", "Check its permissions.", GraphError):
        content = file.path.read_bytes()
        if content.removeprefix(codecs.BOM_UTF8) != file.text.encode("utf-8"):
            raise GraphError(f"{file.path} was edited meanwhile. Nothing was changed; run this again.")
        with replacing(file.path, keep_mode=True) as new:
            new.write(text.encode("utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"))


def starter() -> str:
    return files(__package__).joinpath("starter.json").read_text(encoding="utf-8")


def draft(policy: Policy, tools: Mapping[str, Iterable[JsonObject]]) -> str:
    """A graph that lists each tool of each server."""
    domains: dict[str, dict[str, str]] = {}
    for server, definitions in tools.items():
        for definition in definitions:
            tool = describe(policy, server, definition)
            domain, action = graph_action(tool)
            actions = domains.setdefault(domain, {})
            # Several tools may be mapped to one action, and the riskiest decides.
            actions[action] = max(actions.get(action, LISTS[0]), _list_for(tool, policy), key=LISTS.index)
    graph = {
        "_note": "Drafted from the upstreams' tools. Check each list, then run `sayso graph review`.",
        "domains": {
            domain: {name: sorted(a for a in actions if actions[a] == name) for name in LISTS}
            for domain, actions in domains.items()
        },
        "consent_decay": {"enabled": True, "review_interval_days": 30},
        "last_reviewed": None,
    }
    return json.dumps(graph, indent=2) + "\n"


def create(path: Path, text: str) -> None:
    with file_errors(f"Cannot write {path}", "Name another file with --graph.", GraphError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)


def _list_for(tool: Tool, policy: Policy) -> str:
    if stated := stated_tier(tool, policy):
        lists = {ActionTier.SILENT: "autonomous", ActionTier.BLOCKED: "blocked"}
        return lists.get(stated[0], "requires_approval")
    local_write = tool.capability is Capability.WRITE and tool.tier is Tier.SELF
    # The strict profile asks about a tool with no entry, and a draft must not loosen that.
    is_silent = (tool.capability is Capability.READ or local_write) and (tool.entries or not policy.strict)
    return "autonomous" if is_silent else "requires_approval"
