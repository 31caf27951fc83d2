"""The syntax of tokens: `<vg:KIND:ID>` for a found value, and `{{vault:key}}` for a saved item."""

import re
from collections.abc import Iterator

from sayso.limits import within_limit

ID_LENGTH = 12
ITEM_KEY = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}"
FOUND_MARK, SAVED_MARK = "vg:", "vault:"
_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_KIND, _ID = "[A-Z_]{2,32}", f"[0-9A-Z]{{{ID_LENGTH}}}"


def found_token(kind: str, token_id: str) -> str:
    """A found value's token. Given patterns for its two parts, a pattern for such tokens."""
    return f"<{FOUND_MARK}{kind}:{token_id}>"


def saved_token(key: str) -> str:
    return "{{" + SAVED_MARK + key + "}}"


def saved_pattern(key: str) -> str:
    """A pattern for the tokens that `saved_token` writes, given a pattern for their key."""
    return r"\{\{" + SAVED_MARK + key + r"\}\}"


def _as_typed(key: str) -> str:
    return r"\{\{ {0,4}(?ai:vault) {0,4}: {0,4}" + key + r" {0,4}\}\}"


TOKEN = re.compile(
    found_token(f"(?P<kind>{_KIND})", f"(?P<id>{_ID})") + "|" + _as_typed(f"(?P<item>{ITEM_KEY})")
)
FOUND_TOKEN = re.compile(found_token(_KIND, _ID))
# What the scanner skips: a token, even one whose key no item could have.
SKIPPED_TOKEN = re.compile(FOUND_TOKEN.pattern + "|" + _as_typed(r"[\w.-]{1,64}"))
# A found value's token that the end of a streamed chunk cuts short.
UNFINISHED_TOKEN = re.compile(rf"<(?:v(?:g(?::[A-Z_]{{0,32}}(?::[0-9A-Z]{{0,{ID_LENGTH}}})?)?)?)?\Z")
# How either token begins in lower-case text, for RE2.
TOKEN_START = FOUND_MARK + r"[a-z_]+:[0-9a-z]|\{\s*vault\s*:"
# A found value's token in capitals without its punctuation. The group has its kind and id.
SQUEEZED_TOKEN = re.compile(rf"VG(?=([A-Z_]{{2}}[0-9A-Z_]{{{ID_LENGTH},{ID_LENGTH + 30}}}))")


def unbounded_pattern(key: str) -> str:
    """A pattern for both kinds of token, with parts of any length."""
    return found_token("[A-Z_]+", "[0-9A-Z]+") + "|" + saved_pattern(key)


# Matches every token and what is left of a damaged one. It has no anchors or look-arounds, so a
# piece of text matches only where the whole did: masking each match leaves none between the tokens.
TOKEN_LIKE = re.compile(
    r"""
      (?ai: (?:<|&lt;|%3c|\\u003c|\\x3c) \ {0,4} vg \ {0,4} (?::|%3a) (?:[\w:]|%3a){0,64} >? )
    | (?:vg|VG): [A-Z_]{2,32} : [0-9A-Z]{8,16} >?
    | < [A-Z_]{2,32} : [0-9A-Z]{12} >
    | (?ai: (?:\{\{|%7b%7b) \ {0,4} vault \ {0,4} (?::|%3a) \ {0,4} [\w.-]{0,64} (?:\ {0,4}\}\}?)? )
    | (?a: \{ vault: [\w.-]{1,64} \} )
    """,
    re.VERBOSE,
)
_PREFIX = re.compile(r"vg {0,4}[:%]")
_BARE = re.compile(f"<{_KIND}:{_ID}>")


def look_alikes(text: str) -> list[re.Match[str]]:
    """Find the matches of `TOKEN_LIKE`, after a quick test that spares most texts the slow pattern."""
    lower = text.lower()
    may_have = "vault" in lower or _PREFIX.search(lower) or _BARE.search(text)
    return within_limit(TOKEN_LIKE.finditer(text)) if may_have else []


def id_from(digest: bytes) -> str:
    """A token id: 60 bits of a keyed hash, in letters that are hard to misread."""
    return "".join(_CROCKFORD[byte & 31] for byte in digest[:ID_LENGTH])


def canonical(token: re.Match[str]) -> str:
    """The token as it was handed out: a saved item's may be typed in any case, with padding."""
    return saved_token(token["item"].lower()) if token["item"] else token[0]


def mangled(text: str) -> Iterator[str]:
    """What looks like a token in `text` and is not a whole one."""
    at = 0
    for token in TOKEN.finditer(text):
        yield from (match[0] for match in TOKEN_LIKE.finditer(text, at, token.start()))
        at = token.end()
    yield from (match[0] for match in TOKEN_LIKE.finditer(text, at))
