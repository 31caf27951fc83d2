"""The syntax of tokens."""

import re
from collections.abc import Iterator

from sayso.limits import within_limit

ID_LENGTH = 12
_CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
ITEM_KEY = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}"

TOKEN = re.compile(
    rf"<vg:(?P<kind>[A-Z_]{{2,32}}):(?P<id>[0-9A-Z]{{{ID_LENGTH}}})>"
    rf"|\{{\{{ {{0,4}}(?ai:vault) {{0,4}}: {{0,4}}(?P<item>{ITEM_KEY}) {{0,4}}\}}\}}"
)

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
_BARE = re.compile(r"<[A-Z_]{2,32}:[0-9A-Z]{12}>")


def look_alikes(text: str) -> list[re.Match[str]]:
    """The matches of `TOKEN_LIKE`, which is too slow to run over a long text that has none."""
    lower = text.lower()
    may_have = "vault" in lower or _PREFIX.search(lower) or _BARE.search(text)
    return within_limit(TOKEN_LIKE.finditer(text)) if may_have else []


def found_token(kind: str, token_id: str) -> str:
    return f"<vg:{kind}:{token_id}>"


def saved_token(key: str) -> str:
    return f"{{{{vault:{key}}}}}"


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
