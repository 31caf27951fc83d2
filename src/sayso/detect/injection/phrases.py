"""Compiles phrases.toml, whose first lines explain its notation."""

import tomllib
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.resources import files
from string import Template
from typing import Any

from sayso.detect.injection.views import MARK, shadow_of
from sayso.detect.regex import Pattern

# Emphasis, quoting, comment marks and the remains of escapes may all stand between two words.
_SPACE = r"""[\s*_`>#",\\]+"""
_WORD = r"\S*[^\s.!?]"
_WINDOW, _OVERLAP = 4096, 1024
_LEET = {"a": "a4@", "e": "e3", "i": "i1!l", "l": "l1", "o": "o0", "s": "s5$", "t": "t7"}


@cache
def _table(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


def _expanded(phrase: str) -> str:
    """Replace each $name in a phrase by the choice of its words."""
    template = Template(phrase)
    words = _table("words")
    return template.substitute({name: _expanded(_either(words[name])) for name in template.get_identifiers()})


def _either(choices: str) -> str:
    return "(" + "|".join(line.strip() for line in choices.strip().splitlines()) + ")"


def _regex(phrase: str) -> str:
    shaded = shadow_of(_expanded(phrase)).decode("latin-1").replace(MARK, "")
    regex = "".join(char if char.isascii() else f"\\x{ord(char):02x}" for char in shaded)
    regex = regex.replace("(", "(?:")
    for most in range(1, 10):
        regex = regex.replace(f" ~{most} ", f" (?:{_WORD} ){{0,{most}}}")
    return "(?m)" + regex.replace(" ", _SPACE)


def _loosely(words: str) -> str:
    """A pattern for the words with digits for letters, and with their letters spaced out or run together."""
    gap = r"[\s._*\\-]{0,4}"
    slots = (
        "|".join(gap.join(f"[{_LEET.get(letter, letter)}]" for letter in word) for word in slot.split("|"))
        for slot in words.split()
    )
    return r"[\s.*\\]{0,5}".join(f"(?:{slot})" for slot in slots)


class Cue:
    """One kind of wording from phrases.toml, with its signal and weights."""

    def __init__(self, signal: str, entry: dict[str, Any]) -> None:
        self.signal = signal
        self.weight: float = entry["weight"]
        self.poison: float = entry["poison"]
        self.regex = _loosely(entry["loosely"]) if "loosely" in entry else _regex(_either(entry["any"]))

    @cached_property
    def pattern(self) -> Pattern:
        return Pattern(self.regex)


def cues() -> Iterator[Cue]:
    for signal, entries in _table("phrases")["cues"].items():
        for entry in entries:
            yield Cue(signal, entry)


@cache
def _named(name: str) -> Pattern:
    return Pattern(_regex(f"${name}"))


def windowed(pattern: Pattern, shadow: bytes) -> Iterator[tuple[int, int]]:
    """The pattern's matches. A search may read far past its match, so windows keep the sum linear."""
    at = 0
    while at < len(shadow):
        # A window ends between words where it can, so that the next does not begin with half of one.
        cut = max(shadow.rfind(b" ", at, at + _WINDOW), at + _WINDOW - _OVERLAP)
        onward = len(shadow) if at + _WINDOW >= len(shadow) else cut
        for start, end in pattern.spans(shadow[at : at + _WINDOW + _OVERLAP]):
            if at + start < onward:
                yield at + start, at + end
                onward = max(onward, at + end)
        at = onward


def spans(name: str, shadow: bytes) -> Iterator[tuple[int, int]]:
    """Where the words of that name are in a shadow in lower case."""
    return windowed(_named(name), shadow)


def has(name: str, shadow: bytes) -> bool:
    return next(_named(name).spans(shadow), None) is not None
