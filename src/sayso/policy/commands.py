"""Names the package, image, program or host that a server's command line starts, past its launchers."""

import re
import shlex
from collections.abc import Sequence

from sayso.policy import bundled
from sayso.policy.addressees import host_of, is_url

_VERSION = re.compile(r"(?<=.)(\[[\w,-]*\])?(@[\w.^~*-]+|[=<>~]=[\w.*,<>=]+)?$")
_SUFFIX = re.compile(r"\.(exe|cmd|bat|ps1|[cm]?js|ts|py)$")
_ENTRY_SCRIPT = re.compile(r"(/(dist|build|src|bin))?/(index|main|__main__|server|cli)$")
_IN_NODE_MODULES = re.compile(r".*/node_modules/((?:@[^/]+/)?[^/.][^/]*)")
_REPOSITORY = re.compile(r"git\+https://github\.com/([\w-]+/[\w-]+)(\.git)?(@[\w.-]+)?")
_BRIDGES = ("npm:mcp-remote", "npm:supergateway", "pypi:mcp-proxy", "program:mcp-remote", "program:mcp-proxy")
_MOST_LAUNCHERS = 8


def started_by(words: Sequence[str]) -> str | None:
    """The name that profiles know a command by, such as `npm:@playwright/mcp`. None if it is unclear."""
    kind, rest = "program", list(words)
    for _ in range(_MOST_LAUNCHERS):
        if not rest:
            return None
        word, *rest = rest
        name = re.sub(r"(?<=^python)[\d.]+$", "", _path(word).rpartition("/")[2])
        launcher = bundled.table("launchers").get(name) if kind == "program" else None
        if launcher is None:
            found = _name(kind, word)
            urls = [each for each in rest if is_url(each)]
            return f"host:{host_of(urls[0])}" if found in _BRIDGES and urls else found
        kind, rest = _past(launcher, rest)
    return None


def _past(launcher: dict[str, str], rest: list[str]) -> tuple[str, list[str]]:
    """Skip a launcher's own options. Returns the kind of name that comes next, and the words from there."""
    kind, folder = launcher.get("starts", "program"), ""

    def among(key: str, word: str) -> bool:
        return word in launcher.get(key, "").split()

    while rest:
        word, *after = rest
        flag, equals, value = word.partition("=")
        if among("shell", word.lower()):
            return "program", _last_command(after[0]) if len(after) == 1 else after
        if among("other_source", flag):
            return kind, []
        if among("package", flag) and not _is_local(source := value if equals else "".join(after[:1])):
            return kind, [source, *after]
        if among("package", flag):
            kind = "program"
        if among("folder", flag):
            folder = value if equals else "".join(after[:1])
        if word in launcher:
            kind = kind if launcher[word] == "same" else launcher[word]
        elif not (word.startswith("-") or re.fullmatch(r"/\w|\w+=.*", word)):
            is_script = folder and _SUFFIX.search(word)
            return kind, [f"{folder}/{word}" if is_script else word, *after]
        # Docker has far more options that take a value than options that take none.
        is_switch = "switches" not in launcher or re.fullmatch(launcher["switches"], word)
        takes_value = any(among(key, word) for key in ("with_value", "package", "folder"))
        rest = after[1:] if takes_value or not (is_switch or equals or word in launcher) else after
    return kind, []


def _last_command(line: str) -> list[str]:
    """The words of a shell line, if all before its last command only prepares the shell."""
    *before, last = re.split(r"&&|;", line)
    if not all(re.match(r"\s*(cd|source|\.|export|set|nvm) ", part) for part in before) or "|" in line:
        return []
    try:
        return ["env", *shlex.split(last.replace("\\", "/").strip().removeprefix("exec "))]
    except ValueError:
        return []


def _is_local(word: str) -> bool:
    return bool(re.match(r"[./~\\]|\w:[/\\]", word))


def _path(word: str) -> str:
    return _SUFFIX.sub("", word.replace("\\", "/").lower())


def _name(kind: str, word: str) -> str | None:
    if kind == "unknown":
        return None
    if kind == "image":
        return "image:" + re.sub(r"^docker\.io/|(:[\w.-]+)?(@sha256:\w+)?$", "", word.lower())
    if repository := _REPOSITORY.fullmatch(word.lower()):
        return f"github:{repository[1]}"
    if word.startswith("npm:"):
        kind, word = "npm", word.removeprefix("npm:")
    if kind in ("npm", "pypi") and not _is_local(word):
        name = _VERSION.sub("", word.lower(), count=1)
        return f"{kind}:{re.sub('[_.]', '-', name) if kind == 'pypi' else name}"
    if package := _IN_NODE_MODULES.match("/" + _path(word)):
        return f"npm:{package[1]}"
    # An installed command, a Python module, or the folder that an entry script lies in.
    return "program:" + _ENTRY_SCRIPT.sub("", _path(word)).rpartition("/")[2].replace("_", "-")
