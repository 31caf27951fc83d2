"""Finds the tokens in a document and puts values back in their place."""

import json
from collections.abc import Iterable, Mapping

from sayso.errors import TokenError
from sayso.limits import within_limit
from sayso.mask.values import NOTICES, Span, Value, splice
from sayso.mask.walk import Leaf, leaves_of, rebuild, with_quotes
from sayso.terms import Json
from sayso.tokens import TOKEN, TOKEN_LIKE, canonical, mangled


def tokens_in(leaves: Iterable[Leaf]) -> set[str]:
    return {canonical(token) for leaf in leaves for token in TOKEN.finditer(leaf.text)}


def token_spans(text: str, values: Mapping[str, Value]) -> list[Span]:
    """Where the tokens of `text` stand, each with its value.

    Raises:
        TokenError: A token is damaged or not among `values`. It is never guessed.
    """
    if any(mangled(text)):
        raise TokenError(
            "TOKEN_MANGLED",
            "a token is incomplete or altered, and a split or encoded one counts as smuggling",
        )
    spans = []
    for token in within_limit(TOKEN.finditer(text)):
        if canonical(token) not in values:
            # The name in a saved item's token is the agent's own text, so it is not repeated.
            shown = "a {{vault:…}} token" if token["item"] else token[0]
            raise TokenError("TOKEN_UNKNOWN", f"{shown} was not given to this agent, or no longer exists")
        value, end = values[canonical(token)], token.end()
        if text.startswith(notice := NOTICES.get(value.type, ""), end):
            end += len(notice)
        spans.append(Span(token.start(), end, value))
    return spans


def restore_leaf(leaf: Leaf, spans: list[tuple[Span, str]], *, numbers: bool = True) -> Json:
    """The leaf with each span replaced by its text. With `numbers`, a number comes back as one."""
    edits: list[tuple[int, int, str]] = []
    for (start, end, value), text in spans:
        if value.number and numbers and text == value.text:
            if end - start == len(leaf.text) and not leaf.is_key:
                return json.loads(text)
            wide = with_quotes(leaf.text, start, end)
            start, end = wide if not edits or wide[0] >= edits[-1][1] else (start, end)
        edits.append((start, end, text))
    return splice(leaf.text, edits)


def restore(data: Json, values: Mapping[str, Value]) -> Json:
    """Undo `mask`, byte for byte. Restored text is not searched for tokens."""
    changes = {}
    for place, leaf in enumerate(leaves_of(data)):
        if spans := token_spans(leaf.text, values):
            changes[place] = restore_leaf(leaf, [(span, span.value.text) for span in spans])
    return rebuild(data, changes)


def without_tokens(data: Json) -> Json:
    """`data` with everything that looks like a token left out."""
    texts = enumerate(leaf.text for leaf in leaves_of(data))
    return rebuild(data, {n: TOKEN_LIKE.sub(" ", text) for n, text in texts if TOKEN_LIKE.search(text)})
