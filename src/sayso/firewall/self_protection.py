"""Resolves the paths and resources that a call names, and spots those that only the owner may reach."""

import json
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from sayso.errors import InputError
from sayso.mask.walk import Leaf
from sayso.policy import bundled
from sayso.policy.model import Upstream
from sayso.policy.tools import Tool, subject_of, words_of
from sayso.terms import Capability, JsonObject, Tier
from sayso.upstreams import launch

# Names the files, tables or records that a call is about, the same way however they are spelled.


def resources_of(tool: Tool, upstream: Upstream, arguments: JsonObject) -> tuple[str, ...]:
    """Each path is a resource. The other naming arguments together name one record, or qualify the paths."""
    named = {name: arguments[name] for name in sorted(tool.resources) if arguments.get(name) is not None}
    files = [named.pop(name) for name in tool.paths if name in named]
    paths = [path for value in files for path in (value if isinstance(value, list) else [value])]
    record = [subject_of(tool.name) if "id" in named else "", {k: str(v) for k, v in named.items()}]
    if paths:
        return tuple(dict.fromkeys(json.dumps([record, str(locate(str(p), upstream)[0])]) for p in paths))
    if not named or any(isinstance(value, list) for value in named.values()):
        return ()
    return (json.dumps([record]),)


def locate(text: str, upstream: Upstream) -> list[Path]:
    """Where a server may take a path to be, through `~`, `..` and links; the likeliest first."""
    if text.lower().startswith("file:"):
        text = unquote(text[5:]).removeprefix("//localhost")
        text = text.lstrip("/") if os.name == "nt" else posixpath.join("/", text.lstrip("/"))
    try:
        path = Path(text).expanduser() if text.startswith(("~/", "~\\")) or text == "~" else Path(text)
        starts = [path] if path.is_absolute() else [folder / path for folder in _folders(upstream)]
        # Node drops `..` before it follows links, and the system does so after.
        places = [place.resolve() for start in starts for place in (Path(os.path.normpath(start)), start)]
    except (OSError, ValueError, RuntimeError):
        return [Path(os.path.normpath(text))]
    return [Path(os.path.normcase(place)) for place in dict.fromkeys(places)]


def _folders(upstream: Upstream) -> list[Path]:
    """What a relative path may start from: a folder that the server was given, or its working folder."""
    try:
        cwd = Path(launch.word(upstream.cwd or ".")).absolute()
        given = [cwd / launch.word(argument) for argument in upstream.args]
    except InputError:
        return [Path.cwd()]
    return [*(folder for folder in given if os.path.isdir(folder)), cwd]  # noqa: PTH112 (never raises)


# The agent is not the owner: spots calls that reach Sayso's home, its command or a client's settings.

_LONGEST_PATH = 4096
_PATH_KEY_WORDS = frozenset({
    "path", "paths", "file", "files", "filename", "filepath", "dir", "directory", "folder", "cwd",
    "source", "src", "destination", "dest", "dst", "target", "output", "uri", "url",
})  # fmt: skip
_COMMAND_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|((?:\\ |[^\s;&|<>()`'"=,])++)""")
_OUR_COMMAND = re.compile(r"sayso(\.exe|\.cli|\.__main__)?", re.IGNORECASE)
_OUR_VARIABLE = re.compile(r"SAYSO_(HOME|MASTER_KEY|OWNER_TOKEN|DATABASE_URL)")


@dataclass(frozen=True)
class SelfProtection:
    home: Path
    files: Sequence[Path]
    """The active policy, and the files that it names."""

    def reaches(
        self, tool: Tool, upstream: Upstream, capability: Capability, leaves: list[Leaf]
    ) -> str | None:
        """What the call would touch that only the owner may. `leaves` hold restored text."""
        if upstream.url and tool.tier is not Tier.SELF:
            return None
        changes = capability is not Capability.READ
        removes = capability is Capability.DELETE or bool(
            {"move", "rename", "copy"} & set(words_of(tool.name))
        )
        for leaf in leaves:
            if leaf.is_key:
                continue
            paths = [leaf.text] if _is_path(leaf, tool) else []
            if capability is Capability.EXEC:
                paths += _words(leaf.text)
                if _OUR_VARIABLE.search(leaf.text):
                    return "Sayso's own settings"
                if not tool.sql and any(_runs_sayso(word) for word in paths):
                    return "the sayso command"
            for text in dict.fromkeys(paths):
                for path in locate(text, upstream) if len(text) <= _LONGEST_PATH else ():
                    if what := self._protected(_folded(path), changes=changes, removes=removes):
                        return what
        return None

    def _protected(self, path: Path, *, changes: bool, removes: bool) -> str | None:
        home = _folded(self.home.resolve())
        if path.is_relative_to(home) or (removes and home.is_relative_to(path)):
            return "Sayso's home"
        if not changes:
            return None
        for file in (_folded(file.resolve()) for file in self.files):
            if path == file or (removes and file.is_relative_to(path)):
                return "the active policy or its consent graph"
        for setting in map(Path, bundled.table("client_settings")):
            holder = setting.parent.name
            if path.match(str(setting)) or (removes and holder and path.name == holder):
                return "a client's MCP or hook settings"
        return None


def _folded(path: Path) -> Path:
    # macOS and Windows open a file under any letter case.
    return Path(str(path).casefold())


def _is_path(leaf: Leaf, tool: Tool) -> bool:
    if leaf.path and leaf.path[0] in tool.paths:
        return True
    return "\n" not in leaf.text and bool(_PATH_KEY_WORDS.intersection(words_of(leaf.key or "")))


def _words(command: str) -> Iterator[str]:
    for single, double, bare in _COMMAND_WORD.findall(command):
        quoted = single or double
        word = quoted or bare.replace("\\ ", " ")
        yield os.path.expandvars(word) if len(word) <= _LONGEST_PATH else word  # which is quadratic
        if quoted:
            yield from _words(quoted)  # as in sh -c "…"


def _runs_sayso(word: str) -> bool:
    return bool(_OUR_COMMAND.fullmatch(re.split(r"[/\\]", word)[-1])) and not Path(word).expanduser().is_dir()
