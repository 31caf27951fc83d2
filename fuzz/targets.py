"""What must hold for any input. Each target takes the fuzzer's bytes, and raises if it does not hold."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from sayso import tokens
from sayso.detect import Scanner
from sayso.errors import InputError, TokenError
from sayso.mask.finder import Finder
from sayso.mask.known import KnownValues
from sayso.mask.masking import mask
from sayso.mask.restoring import restore, token_spans
from sayso.mask.smuggling import disguised
from sayso.mask.values import Value
from sayso.policy.model import Rule
from sayso.policy.sentences import as_written, compile_sentence, in_words
from sayso.policy.sentences.lexicon import vocabulary
from sayso.terms import DATA_TYPES, Json, SavedItem

_SAVED = [
    SavedItem("name", "identity.name", "Zoë O'Hara"),
    SavedItem("home", "location.precise", "37.76,-122.41"),
]
_KNOWN = Value("plum-Tree-91", "secret.credential", "SECRET")
_FINDER = Finder(Scanner(_SAVED), KnownValues([_KNOWN]))
_VALUES = {
    "<vg:SECRET:0123456789AB>": _KNOWN,
    "{{vault:name}}": Value("Zoë", "identity.name", "NAME", "name"),
}
_OF_TOKENS = [
    *_VALUES, "<vg:", "vg:", "EMAIL:", "0123456789AB", "{{", "}}", "vault:", "&lt;", "&#", "&#x",
    "%3C", "%3a", "\\u003c", "\\ud83d", "\\x", "PHZnOg", "3c76673a", "\u200b", "\ud83d", "İ",
    "ſ", "K", "＜", "٣", "9" * 900,
]  # fmt: skip
_OF_DATA = [
    *_OF_TOKENS, "ana@example.com", "4242424242424242", "+1 415 555 0142", "4155550142", "078-05-1120",
    "plum-Tree-91", "Zoë O'Hara", "Zo\\u00eb O'Hara", "37.7601", "-122.4101", "12 Elm Street",
    "1990-04-12", "DE89370400440532013000", "email", "password", "phone", "card", "ssn", "lat", "lon",
    "dob", "name", "value", "data", "mimeType", "columns", "rows", "YW5hQGV4YW1wbGUuY29t", "//5hAA==",
    '": "', '": ', '\\"', "\r\n", "https://", "\ufeff", "\U0001f600", "1e999", "NaN",
]  # fmt: skip
_NEXT, _LIST, _OBJECT, _END, _NUMBER = "\x01\x02\x03\x04\x05"
_RECIPIENTS = {"tabletap": "TableTap", "joes": "Joe's Pizza", "api.acme.example": "Acme Inc."}
_NOW = datetime(2027, 3, 10, 15, 30, tzinfo=UTC)


def walkers(data: bytes) -> None:
    comes_back(_document(iter(spelled(data, _OF_DATA).split(_NEXT)), _LIST))


def token_parser(data: bytes) -> None:
    is_parsed_or_refused(spelled(data, _OF_TOKENS))


def sentences(data: bytes) -> None:
    compiles_or_is_refused(data.decode("utf-8", "surrogateescape"))


def comes_back(document: Json) -> None:
    def token_for(value: Value) -> str:
        identity = ascii((value.text, value.type, value.number, value.item, value.unescaped))
        return tokens.found_token(value.kind, tokens.id_from(hashlib.sha256(identity.encode()).digest()))

    masked = mask(document, _FINDER, token_for)
    restored = restore(masked.data, {token: value for value, token in masked.tokens.items()})
    if '"mimeType"' not in (
        before := json.dumps(document)
    ):  # a blob's tokens are restored once it is decoded
        assert json.dumps(restored) == before


def is_parsed_or_refused(text: str) -> None:
    assert [m.span() for m in tokens.look_alikes(text)] == [
        m.span() for m in tokens.TOKEN_LIKE.finditer(text)
    ]
    disguised([text])
    with suppress(TokenError):
        at = 0
        for start, end, _ in token_spans(text, _VALUES):
            assert at <= start < end and not tokens.TOKEN_LIKE.search(text, at, start)
            at = end
        assert not tokens.TOKEN_LIKE.search(text, at)


def compiles_or_is_refused(sentence: str) -> None:
    try:
        rule = compile_sentence(
            sentence, recipients=_RECIPIENTS, data_types=DATA_TYPES, agents=["my-bot"], now=_NOW
        )
    except InputError:
        return
    assert in_words(rule, _RECIPIENTS)
    assert as_written(Rule.model_validate(as_written(rule))) == as_written(rule)


def spelled(data: bytes, pieces: Sequence[str]) -> str:
    """A byte beyond ASCII stands for a piece that the fuzzer would never hit on."""
    return "".join(chr(byte) if byte < 128 else pieces[(byte - 128) % len(pieces)] for byte in data)


def words() -> list[str]:
    return sorted({" ".join(phrase) for phrase in vocabulary()})


def _document(parts: Iterator[str], kind: str, depth: int = 0) -> Json:
    items: list[Json] = []
    while (part := next(parts, _END)) != _END:
        if part in (_LIST, _OBJECT) and depth < 20:
            items.append(_document(parts, part, depth + 1))
            continue
        items.append(part)
        if part.startswith(_NUMBER):
            with suppress(ValueError, RecursionError):
                items[-1] = json.loads(part[1:])
    return items if kind == _LIST else dict(zip(map(str, items[::2]), items[1::2], strict=False))
