"""The only module that imports the Aho-Corasick library."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ahocorasick_rs import AhoCorasick, Implementation

from sayso.detect.text import encodable

_WINDOW = 1 << 18


class Literals:
    """Finds many exact strings in one pass."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = list(words)
        self._indexes = [index for index, word in enumerate(self._words) if word]
        needles = [encodable(self._words[index]) for index in self._indexes]
        self._longest = max(map(len, needles), default=0)
        # A DFA is three times as quick, and takes up to a kilobyte for each character of the words.
        kind = Implementation.DFA if sum(map(len, needles)) < 4000 else Implementation.ContiguousNFA
        self._automaton = AhoCorasick(needles, store_patterns=False, implementation=kind)
        # The library takes only valid Unicode, so surrogates share one stand-in and need a second look.
        self._inexact = any("\ufffd" in needle for needle in needles)

    def find(self, text: str) -> Iterable[tuple[int, int, int]]:
        """Every occurrence, overlapping too, as (word index, start, end) in characters. Falsy if none."""
        if not self._indexes:
            return []
        if len(text) <= _WINDOW:
            return self._all_in(text)
        rest = self._window_by_window(text)
        return chain([first], rest) if (first := next(rest, None)) else []

    def _window_by_window(self, text: str) -> Iterator[tuple[int, int, int]]:
        """Search a long text piece by piece, since a list of all its matches might not fit in memory."""
        for edge in range(0, len(text), _WINDOW):
            first = max(0, edge - self._longest)
            for index, start, end in self._all_in(text[first : edge + _WINDOW]):
                if first + end > edge:
                    yield index, first + start, first + end

    def _all_in(self, text: str) -> list[tuple[int, int, int]]:
        matches = self._automaton.find_matches_as_indexes(encodable(text), overlapping=True)
        found = [(self._indexes[needle], start, end) for needle, start, end in matches]
        if self._inexact:
            return [match for match in found if text.startswith(self._words[match[0]], match[1])]
        return found
