"""Ranks tools for a query, by words and, given a model, by meaning."""

import math
import re
import unicodedata
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from operator import mul
from typing import TypeAlias

from sayso.diet.pruning import schemas_in
from sayso.terms import Json, JsonObject

# Texts in, one unit vector for each out.
Embed: TypeAlias = Callable[[Sequence[str]], Sequence[Sequence[float]]]

# Name, description, arguments.
_WEIGHTS = (2.0, 1.0, 0.4)
# What one point of BM25 adds to a cosine.
_WORDS_WEIGHT = 0.015
# Bounds the work that one query or one field can cause.
_MOST_CHARACTERS = 20_000


class Index:
    """Tools, ready to be searched. The work is done at the first search, so making one costs nothing."""

    def __init__(self, tools: Sequence[JsonObject], embed: Embed | None = None) -> None:
        self._tools = list(tools)
        self._names = [_text(tool.get("name")) for tool in tools]
        self._embed = embed

    def search(self, query: str, limit: int) -> list[JsonObject]:
        """Up to `limit` tools, best first; equals keep their order. A tool named by `query` leads."""
        query = query.strip()[:_MOST_CHARACTERS]
        if not query or not self._tools or limit < 1:
            return []
        scores = self._bm25.scores(topic_terms(query) or terms(query))
        if self._embed is not None:
            (asked,) = self._embed([query])
            scores = {
                number: sum(map(mul, asked, vector)) + _WORDS_WEIGHT * scores.get(number, 0)
                for number, vector in enumerate(self._vectors)
            }
        ranked = sorted(scores, key=lambda number: (-scores[number], number))
        return [self._tools[number] for number in dict.fromkeys([*self._named(query), *ranked])][:limit]

    def _named(self, query: str) -> list[int]:
        """The tools with exactly this name, then those that differ only in case, quotes or separators."""
        exact = [number for number, name in enumerate(self._names) if name.strip() == query]
        loose = spaced(query).casefold()
        return exact + [number for number, name in enumerate(self._loose_names) if loose and name == loose]

    @cached_property
    def _loose_names(self) -> list[str]:
        return [spaced(name).casefold() for name in self._names]

    @cached_property
    def _bm25(self) -> "Bm25":
        documents = [
            (terms(name), topic_terms(_summary(tool)), topic_terms(_text(" ".join(_arguments(tool)))))
            for name, tool in zip(self._names, self._tools, strict=True)
        ]
        return Bm25(documents, _WEIGHTS)

    @cached_property
    def _vectors(self) -> Sequence[Sequence[float]]:
        assert self._embed is not None
        pairs = zip(self._names, self._tools, strict=True)
        return self._embed([f"{spaced(name)}: {_summary(tool)}" for name, tool in pairs])


def _text(value: Json) -> str:
    return value[:_MOST_CHARACTERS] if isinstance(value, str) else ""


def _summary(tool: JsonObject) -> str:
    annotations = tool.get("annotations")
    title = tool.get("title") or (annotations.get("title") if isinstance(annotations, dict) else None)
    return f"{_text(title)} {_text(tool.get('description'))}".strip()


def _arguments(tool: JsonObject) -> Iterator[str]:
    """The names, descriptions and choices of the arguments, at any depth."""
    for schema in schemas_in(tool.get("inputSchema")):
        if isinstance(properties := schema.get("properties"), dict):
            yield from properties
        yield _text(schema.get("description"))
        yield _text(schema.get("const"))
        if isinstance(choices := schema.get("enum"), list):
            yield from map(_text, choices)


# BM25F (Robertson and Zaragoza, 2009): BM25 over documents whose fields differ in weight.

_K1 = 1.2
_B = 0.75
# Stemming leaves "repo" apart from "repository", and "photo" from "photography".
_SHORTEST_PREFIX = 4
_LONGEST_PREFIX = 24
_PREFIX_WEIGHT = 0.5


class Bm25:
    """Scores documents for a query. A document is one list of terms for each of `weights`."""

    def __init__(self, documents: Sequence[Sequence[Sequence[str]]], weights: Sequence[float]) -> None:
        self._count = len(documents)
        self._frequencies: dict[str, dict[int, float]] = {}
        for field, weight in enumerate(weights):
            lengths = [len(document[field]) for document in documents if document[field]]
            usual = sum(lengths) / max(len(lengths), 1)
            for number, document in enumerate(documents):
                for term, times in Counter(document[field]).items():
                    share = weight * times / (1 - _B + _B * len(document[field]) / usual)
                    holders = self._frequencies.setdefault(term, {})
                    holders[number] = holders.get(number, 0) + share
        self._vocabulary = sorted(self._frequencies)

    def scores(self, query: Iterable[str]) -> dict[int, float]:
        """The score of each document that matches, by its position."""
        scores: dict[int, float] = defaultdict(float)
        for term in dict.fromkeys(query):
            # A term counts once for a document, by its best match.
            best = self._term_scores(term)
            # A rare relative must not outscore the word itself.
            ceiling = self._rarity(term) if best else math.inf
            for relative in self._relatives(term):
                weight = _PREFIX_WEIGHT * min(1, ceiling / self._rarity(relative))
                for number, score in self._term_scores(relative).items():
                    best[number] = max(best.get(number, 0), weight * score)
            for number, score in best.items():
                scores[number] += score
        return dict(scores)

    def _rarity(self, term: str) -> float:
        holders = len(self._frequencies[term])
        return math.log(1 + (self._count - holders + 0.5) / (holders + 0.5))

    def _term_scores(self, term: str) -> dict[int, float]:
        if term not in self._frequencies:
            return {}
        most = self._rarity(term) * (_K1 + 1)
        return {number: most * times / (times + _K1) for number, times in self._frequencies[term].items()}

    def _relatives(self, term: str) -> Iterator[str]:
        """The known terms that `term` begins with, and those that begin with it."""
        if not _SHORTEST_PREFIX <= len(term) <= _LONGEST_PREFIX:
            return
        prefixes = (term[:end] for end in range(_SHORTEST_PREFIX, len(term)))
        yield from (prefix for prefix in prefixes if prefix in self._frequencies)
        at = bisect_right(self._vocabulary, term)
        while at < len(self._vocabulary) and self._vocabulary[at].startswith(term):
            yield self._vocabulary[at]
            at += 1


# From names and prose to terms.

# Thai, Hangul, kana and Han: spaces do not mark where their words end.
_UNSPACED = "\u0e00-\u0e7f\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_RUN = re.compile(rf"(?P<unspaced>[{_UNSPACED}]+)|[^\W_{_UNSPACED}]+")
# getURL, PDFReader and top10 divide; URLs does not.
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s\b)[a-z])|(?<=\D)(?=\d)|(?<=\d)(?=\D)")
_ACCENT = re.compile("[\u0300-\u036f]")
_LONGEST_WORD = 40


def spaced(name: str) -> str:
    """An identifier as the words that it is made of."""
    return " ".join(_JOINT.sub(" ", run[0]) for run in _RUN.finditer(name))


def terms(text: str) -> list[str]:
    return [_stem(word) for word in _words(text)]


def topic_terms(text: str) -> list[str]:
    """The terms that say what `text` is about."""
    return [_stem(word) for word in _words(text) if word not in _function_words()]


def _words(text: str) -> Iterator[str]:
    unaccented = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    for run in _RUN.finditer(unaccented):
        word = run[0]
        if run["unspaced"]:
            # With no dictionary, overlapping pairs stand in for words; singles serve the shortest.
            yield from word
            yield from (word[at : at + 2] for at in range(len(word) - 1))
        else:
            parts = _JOINT.split(word)
            yield from (part.casefold() for part in parts)
            if len(parts) > 1:
                yield word.casefold()  # so that "github" finds GitHub


def _stem(word: str) -> str:
    return _english_stem(word) if word.isascii() and len(word) <= _LONGEST_WORD else word


@lru_cache(maxsize=1 << 14)
def _english_stem(word: str) -> str:
    # Imported late, as it loads every language. A stemmer holds state, so threads cannot share one.
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(word))


@cache
def _function_words() -> frozenset[str]:
    lines = files(__package__).joinpath("data/function_words.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())
