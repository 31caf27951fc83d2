"""Comparing texts word by word, and the bundled word lists."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files
from typing import Any


def words(text: str) -> list[str]:
    """Runs of letters or of digits, without case or accents."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+|\d+", bare.casefold())


def same(one: str, other: str) -> bool:
    return words(one) == words(other)


def holds(text: str, part: str) -> bool:
    """Whether the words of `part` stand together in `text`."""
    wanted = " ".join(words(part))
    return bool(wanted) and f" {wanted} " in f" {' '.join(words(text))} "


@cache
def table(name: str) -> dict[str, Any]:
    facts = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))
    return dict(facts[name])


@cache
def listed(name: str, key: str) -> frozenset[str]:
    return frozenset(table(name)[key].split())
