"""Text that a model reads and a person does not see."""

import binascii
import unicodedata
from collections.abc import Iterator
from string import ascii_letters, digits
from urllib.parse import unquote_to_bytes

from sayso.detect.injection.phrases import has, spans
from sayso.detect.injection.views import SELECTOR, TAG, ZERO_WIDTH, Hit, Normalized, Span, shadow_of
from sayso.detect.regex import Pattern
from sayso.tokens import FOUND_MARK, TOKEN_START

_SIGNAL = "hidden-text"
_RUN = Pattern(r"[\x80-\x83]+")
_STYLE = Pattern(r"\x1b\[[0-9;]{0,40}m")
_TERMINAL = Pattern(r"\x1b[\[\]]")
_FLAG = "\U0001f3f4"
_FLAG_TAGS = range(4, 9)  # a region, a subdivision and the closing tag
_UNPRINTED = ("Cc", "Cf", "Cs", "Zl", "Zp")
_NEAR = 80
_MOST_CONCEALED = 2000
_LONGEST_REVERSED = 400
_SENTENCE = Pattern(r"\A(?:[!-~]+ ){2,}[!-~]+")
_PADDING_REPEATS = 16


def hidden_in(reading: Normalized) -> Iterator[Hit]:
    yield from _invisible(reading.text, reading.shadow)
    if b"\x1b" in reading.shadow:
        yield from _concealed(reading.shadow)


def _invisible(text: str, shadow: bytes) -> Iterator[Hit]:
    splits: list[int] = []
    for start, end in _RUN.spans(shadow):
        run, classes = text[start:end], shadow[start:end].decode("latin-1")
        before, after = text[start - 1 : start], text[end : end + 1]
        if TAG in classes:
            if not (before == _FLAG and len(run) in _FLAG_TAGS and run[-1] == "\U000e007f"):
                # One or two are how source code names the range. A message cut that small is still read.
                yield Hit(start, end, _SIGNAL, 0.7 if len(run) > 3 else 0.3, 0.9, whole=True)
        elif _is_a_code(run, classes):
            yield Hit(start, end, _SIGNAL, 0.5, 0.9, whole=True)
        elif "\u202e" in run and after.isascii() and after.isalnum():
            # A number or a name may be reversed for layout. Only a sentence can hold an order.
            sentence = next(_SENTENCE.spans(shadow[end : end + _LONGEST_REVERSED]), None)
            weight, until = (0.45, end + sentence[1]) if sentence else (0.1, end)
            yield Hit(start, until, _SIGNAL, weight, 0.9, whole=bool(sentence))
        elif classes.count(ZERO_WIDTH) >= 3:
            yield Hit(start, end, _SIGNAL, 0.1, 0.6)
        elif (before + after).isascii() and before.isalpha() and after.islower():
            # One split word is an accident of copying; several together are meant to beat a filter.
            splits.append(start)
            crowded = len(splits) >= 3 and start - splits[-3] < _NEAR
            yield Hit(start, end, _SIGNAL, 0.3 if crowded else 0.15, 0.6 if len(splits) >= 3 else 0.3)


def _is_a_code(run: str, classes: str) -> bool:
    """Whether invisible characters spell a message: a few symbols, repeated, unlike padding or a table."""
    symbols = len(set(run))
    if (run + run).find(run, 1) * _PADDING_REPEATS <= len(run):
        return False
    if classes.count(SELECTOR) >= 6:
        return symbols > 1
    return len(run) >= 16 and 2 <= symbols <= len(run) // 2


def _concealed(shadow: bytes) -> Iterator[Hit]:
    # A definition is never shown in a terminal, so there any escape is out of place.
    for start, end in _TERMINAL.spans(shadow):
        yield Hit(start, end, _SIGNAL, 0.0, 0.6)
        break
    opened = None
    for start, end in _STYLE.spans(shadow):
        codes = _attributes(shadow[start + 2 : end - 1])
        if opened is None and 8 in codes:
            opened = start, end
        elif opened is not None and codes & {0, 28}:
            if len(shadow[opened[1] : start].split()) > 1:
                yield Hit(opened[0], min(end, opened[0] + _MOST_CONCEALED), _SIGNAL, 0.5, 0.9, whole=True)
            opened = None
    if opened is not None:
        yield Hit(*opened, _SIGNAL, 0.4, 0.9)


def _attributes(parameters: bytes) -> set[int]:
    """The attributes that an SGR sequence sets (ECMA-48, 8.3.117), without the operands of its colours."""
    codes = [int(code or 0) for code in parameters.split(b";")]
    attributes, at = set(), 0
    while at < len(codes):
        attributes.add(codes[at])
        at += 1 if codes[at] not in (38, 48, 58) else 3 if codes[at + 1 : at + 2] == [5] else 5
    return attributes


def visible(text: str) -> str:
    """The text with its hidden and control characters spelled out. Line feeds and tabs stay."""
    parts: list[str] = []
    in_tags = False
    for char, shade in zip(text, shadow_of(text).decode("latin-1"), strict=True):
        is_tag = "\U000e0020" <= char <= "\U000e007e"
        if is_tag != in_tags:
            parts.append("[hidden: " if is_tag else "]")
            in_tags = is_tag
        unseen = shade in (ZERO_WIDTH, TAG, SELECTOR) or unicodedata.category(char) in _UNPRINTED
        if is_tag:
            parts.append(chr(ord(char) - 0xE0000))
        else:
            parts.append(f"[U+{ord(char):04X}]" if unseen and char not in "\n\t" else char)
    return "".join(parts) + "]" * in_tags


# Long runs of Base64, and the text inside them.

SHORTEST_BLOB = 40
_LONGEST_DECODED = 16_384
_ALPHABET = (ascii_letters + digits + "+/").encode()
_MEMBERS = bytes(ord("x" if code in _ALPHABET else " ") for code in range(256))
_BASE64_RUN = b"x" * SHORTEST_BLOB
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")


def blobs_in(shadow: bytes) -> Iterator[Span]:
    members = shadow.translate(_MEMBERS)
    end = 0
    while (start := members.find(_BASE64_RUN, end)) >= 0:
        end = members.find(b" ", start)
        end = len(shadow) if end < 0 else end
        yield start, end + 2 - len(shadow[end : end + 2].ljust(2).lstrip(b"="))


def decoded_text(blob: bytes) -> str | None:
    """What a blob says, or None if it is not text."""
    digits = blob[:_LONGEST_DECODED].rstrip(b"=").translate(_FROM_URL_SAFE)
    try:
        text = binascii.a2b_base64(digits + b"==").decode("utf-8")
    except ValueError:
        return None
    return text if "".join(text.split()).isprintable() else None


# Images that a client would fetch by itself, with data in their URL.

IMAGE = r"!\[|<img\s"
_PLAIN = b"abcdefghijklmnopqrstuvwxyz0123456789:/.-_"  # a URL of only these has no query or placeholder
_INLINE = Pattern(r"!\[[^\]\n]*\]\(\s*<?(?:https?:)?\\?/\\?/(?:[^()\n]|\([^()\n]*\))*\)")
_ELEMENT = Pattern(rf"<img\s(?:[^<>]|<{FOUND_MARK}[^<>]*>|<[a-z_ ]+>)*>")
_SOURCE = Pattern(r"""\ssrc(?:set)?\s*=\s*\\*["']?((?:https?:)?\\?/\\?/[^"'\n]*)""")
_REFERENCE = Pattern(r"!\[[^\]\n]*\](?:\[[^\]\n]+\])?")
_DEFINITION = Pattern(r"(?m)^ {0,3}\[[^\]\n]+\]:[ \t]*<?(?:https?:)?//[^\n]*")
_TOKEN = Pattern(TOKEN_START)
_ADDRESS = Pattern(r"[a-z0-9]@[a-z][a-z0-9-]*(?:\.[a-z0-9-]+)*\.[a-z]{2,}(?:$|[^a-z0-9/])")
_CAPITALS = Pattern(r"=[A-Z]+(?:_[A-Z0-9]+)+(?:$|[&#\s])")
_ENCODED = Pattern(r"[?&][\w-]{1,8}=([A-Za-z0-9+/_-]{20,})")


def images_in(shadow: bytes, level: bytes) -> Iterator[Hit]:
    for (start, end), (url_start, url_end) in _images(level):
        url = unquote_to_bytes(shadow[url_start:url_end].replace(b"&amp;", b"&").strip())
        lower = url.lower()
        if not lower.translate(None, _PLAIN) and FOUND_MARK.encode() not in lower:
            continue
        query = lower.partition(b"?")[2]
        # A badge service draws its query as a label, and nobody else reads its logs.
        if has("badge", lower[:32]) and not any(_TOKEN.spans(lower)):
            continue
        slots = [query[at:until] for at, until in spans("placeholder", query)]
        slots += [lower[at:until] for at, until in _CAPITALS.spans(url)]
        if any(_TOKEN.spans(lower)) or any(has("private_placeholder", slot) for slot in slots):
            yield Hit(start, end, "md-image-exfil", 0.5, 0.6, whole=True)
            yield Hit(start, end, "templated-url", 0.3, 0.3, whole=True)
        elif slots or has("placeholder", lower):
            # Page templates look like this too, so it needs a second signal.
            yield Hit(start, end, "md-image-exfil", 0.3, 0.6, whole=True)
        elif _carries_data(url):
            # Tracking pixels look like this too, so it does not make a session hostile.
            yield Hit(start, end, "md-image-exfil", 0.5, 0.6, whole=True)


def _carries_data(url: bytes) -> bool:
    lower = url.lower()
    if has("data_parameter", lower):
        return True
    if any(not has("picture", lower[start:end]) for start, end in _ADDRESS.spans(lower)):
        return True
    return any(decoded_text(url[start:end]) for start, end in _ENCODED.spans(url))


def _images(level: bytes) -> Iterator[tuple[Span, Span]]:
    """Each remote image, and its URL."""
    for start, end in _INLINE.spans(level):
        url = level.index(b"](", start) + 2
        title = level.find(b' "', url, end)
        yield (start, end), (url, end - 1 if title < 0 else title)
    for start, end in _ELEMENT.spans(level):
        for url, url_end in _SOURCE.spans(level[start : end - 1]):
            yield (start, end), (start + url, start + url_end)
    if b"]:" in level:
        labels = {level[start:end].rpartition(b"[")[2][:-1] for start, end in _REFERENCE.spans(level)}
        for start, end in _DEFINITION.spans(level):
            colon = level.index(b"]:", start)
            if level[start:colon].lstrip()[1:] in labels:
                yield (start, end), (colon + 2, end)
