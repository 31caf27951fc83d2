"""Finds addressees and links: in a call's arguments, and as the whole fields of a result."""

import ast
import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.resources import files
from urllib.parse import urlsplit

from ruamel.yaml import YAML

from sayso.errors import InputError
from sayso.limits import has_too_many_parts, read_json
from sayso.mask.walk import leaves_of
from sayso.terms import Json, JsonObject

_ADDRESS = r"[\w.!#$&'*+/=?^`{|}~-]+@[\w.-]+"
_MAILBOX = re.compile(rf'\s*(?:({_ADDRESS})|"?[^<>@,;"\r\n]*"?\s*<({_ADDRESS})>)\s*')
_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ][\d:.]+(Z|[+-][\d:]+)?)?)?")
HOST = r"[a-z0-9.\[\]_-]+(:[0-9a-f:\]]+)?"
_LOCAL_SUFFIXES = (
    ".local",
    "fritz.box",
    ".localhost",
    ".localdomain",
    ".internal",
    ".lan",
    ".home",
    ".corp",
    ".arpa",
)
_OUR_PORT = ":8787"
_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}


def addresses_in(text: str) -> list[str]:
    """Each mail address of a plain list of them. Anything else is one addressee, whole."""
    parts = [part for part in re.split("[,;]", text) if part.strip()]
    boxes = [_MAILBOX.fullmatch(part) if len(part) <= 400 else None for part in parts]
    if parts and all(boxes):
        return [normal(box[1] or box[2]) for box in boxes if box]
    return [normal(text)] if text.strip() else []


def normal(addressee: str) -> str:
    addressee = addressee.strip()
    return addressee.lower() if is_mail_address(addressee) else addressee


def is_mail_address(text: str) -> bool:
    # Lower-casing other letters could turn a look-alike, such as the Kelvin sign, into the real thing.
    return text.isascii() and len(text) <= 400 and bool(re.fullmatch(_ADDRESS, text))


def is_url(text: str) -> bool:
    """Whether a text starts as a URL that names a host."""
    return bool(re.match(r"(?i)(https?|s?ftps?|wss?)://", text))


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def host_of(url: str) -> str:
    """The host, with its port unless that is the usual one.

    A URL that two parsers could read differently is returned whole, so it matches no real host.
    """
    url = url.strip()
    try:
        parts = urlsplit(url if "://" in url else f"//{url}")
        host, port = parts.hostname, parts.port
    except ValueError:
        return url
    if not host or re.search(r"[\\\x00-\x20]", parts.netloc) or re.search(r"[\t\r\n]", url):
        return url
    if parts.scheme not in ("", *_DEFAULT_PORTS) or not parts.netloc.rpartition("@")[2].isascii():
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    host = f"[{host}]" if ":" in host else host.removesuffix(".")
    return host if port in (None, _DEFAULT_PORTS.get(parts.scheme)) else f"{host}:{port}"


def is_in_words(addressee: str, words: Iterable[str]) -> bool:
    """Whether the owner typed this addressee, whole: not as part of a longer name, address or host."""
    # Not after a character that could continue it, unless that is a URL's `//`, a #channel or an @name.
    before = r"(?:(?<![\w.@/+=%&-])|(?<=://)|(?<=^@)|(?<=[\s(]@))"
    pattern = re.compile(rf"{before}(?a:(?i:{re.escape(addressee)}))(?![\w@+-]|\.\w|:\d)")
    return len(addressee) > 1 and any(pattern.search(text) for text in words)


def is_public(host: str) -> bool:
    """Whether a host is a name on the public internet: no port, no address, nothing local."""
    is_name = re.fullmatch(r"([a-z0-9-]{1,63}\.)+[a-z]{2,24}", host)
    return bool(is_name) and not host.endswith(_LOCAL_SUFFIXES)


def is_host(text: str) -> bool:
    """Whether this is a host that can be verified, and not a URL that `host_of` could not read."""
    return bool(re.fullmatch(HOST, text))


def is_loopback_port(host: str) -> bool:
    """Whether the owner may make this host tier self."""
    is_loopback = re.fullmatch(r"(localhost|127(\.\d{1,3}){3}|\[::1\]):\d+", host)
    return bool(is_loopback) and not host.endswith(_OUR_PORT)


def own_domain(addressee: str) -> str | None:
    """Return a mail address's domain, unless it is one where anybody can get an address."""
    domain = addressee.rpartition("@")[2]
    if not is_mail_address(addressee) or not is_public(domain):
        return None
    names, domains = _mail_providers()
    is_open = names.intersection(domain.split(".")[:-1]) or f".{domain}".endswith(domains)
    return None if is_open else domain


@cache
def _mail_providers() -> tuple[frozenset[str], tuple[str, ...]]:
    listed = YAML(typ="safe").load(files(__package__).joinpath("data/mail_providers.yaml").read_text("utf-8"))
    return frozenset(listed["names"].split()), tuple(f".{domain}" for domain in listed["domains"].split())


def is_named(addressee: str, names: Iterable[str]) -> bool:
    """Whether the owner's list names this addressee: in full, or by `*@domain`."""
    wanted = {normal(name) for name in names}
    whole_domain = f"*@{addressee.partition('@')[2]}"
    return addressee in wanted or (is_mail_address(addressee) and whole_domain in wanted)


# Finds the links in a text.

_URL = re.compile(r"""(?i)https?://[^\s<>"'`\\|^]{1,2000}""")
# Mail and chat clients make a link of a bare name too. Endings that are also file types are left out.
_BARE = re.compile(
    r"(?i)(?<![\w@./\\-])(?:www\.(?:[\w-]{1,63}\.){1,8}\w{2,24}"
    r"|(?:[\w-]{1,63}\.){1,8}(?:com|org|net|edu|gov|io|co|dev|app|xyz|info|biz|me|ly|ru|cn|de|uk|top|site|online|link)"
    r"|(?:[\w-]{1,63}\.){1,8}[a-z]{2,24}(?=/\S))(?![\w@(-]|\.\w)"
)


def urls_in(text: str) -> set[str]:
    """Each URL as it stands, and without the punctuation that may only follow it."""
    found = {match[0] for match in _URL.finditer(text)} if "://" in text else set()
    return found | {url.rstrip(".,;:!?*") for url in found} | {_balanced(url) for url in found}


def linked_hosts(text: str) -> set[str]:
    links = [*map(_balanced, _URL.findall(text)), *_BARE.findall(_URL.sub(" ", text))]
    return {host_of(link) for link in links}


def _balanced(url: str) -> str:
    """Cut a URL at the bracket that closes a Markdown link, or drop the punctuation after it."""
    depth = 0
    for at, character in enumerate(url):
        depth += (character in "([") - (character in ")]")
        if depth < 0:
            return url[:at]
    return url.rstrip(".,;:!?*")


# The whole fields of a result, which is all that a vouching tool vouches for.

_LONGEST = 400
_SENT_TO = re.compile(r"(?:to|cc|bcc)(?:recipients|addresses)?|recipients?")
_QUOTED = re.compile(r"reply|original|thread|quoted|parent|forward|references|attach")
_LABELLED = re.compile(r"[\s*-]*[\w ]{1,30}: +(.*)")
_WORD = re.compile(r"""[^\s,;:|<>()\[\]{}"'=\\]+""")


def whole_fields(result: JsonObject, keys: Collection[str] | None = None) -> set[str]:
    """Each JSON value, table cell or labelled line. An address inside a sentence is not a field.

    With `keys`, only what stands under those. A line's label is no key, since free text can forge one.
    """
    wanted = keys and {key.lower() for key in keys}
    texts = list(_values(result.get("structuredContent")))
    for block in result.get("content") or ():
        if isinstance(block, dict) and isinstance(text := block.get("text"), str):
            texts += _in_text(text)
    return {
        field
        for key, text in texts
        if len(text) <= _LONGEST and (not wanted or key.strip().lower() in wanted)
        for field in addresses_in(text)[:1]
        if "," not in text
    }


def sent_to(result: JsonObject) -> set[str]:
    """The addressees of the mails in a JSON result, and not those of a mail that one of them quotes."""
    documents = [result.get("structuredContent")]
    for block in result.get("content") or ():
        with suppress(ValueError, InputError, TypeError, KeyError):
            documents.append(read_json(block["text"]))
    found = set[str]()
    for leaf in leaves_of(documents):
        keys = [key.lower().replace("_", "") for key in leaf.path if isinstance(key, str)]
        is_addressee = any(map(_SENT_TO.fullmatch, keys)) and not any(map(_QUOTED.search, keys))
        if is_addressee and not leaf.is_key and len(leaf.text) <= 10 * _LONGEST:
            found.update(addresses_in(leaf.text))
    return found


def anything_in(text: str) -> set[str]:
    """Whatever part of a text that an agent wrote could come back as a whole field."""
    pieces = [text, *(piece for _, piece in _in_text(text)), *_WORD.findall(text)]
    return {field for piece in pieces if len(piece) <= _LONGEST for field in addresses_in(piece)}


def _values(data: Json) -> Iterator[tuple[str, str]]:
    for leaf in leaves_of(data):
        if not leaf.is_key:
            yield leaf.key or "", leaf.text


def _in_text(text: str) -> list[tuple[str, str]]:
    for parse in (json.loads, ast.literal_eval):  # Python servers print their rows with str()
        try:
            if text.lstrip().startswith(("[", "{")) and not has_too_many_parts(text):
                return list(_values(parse(text.strip())))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, InputError):
            continue
    lines = [line for line in text.splitlines() if line.strip()]
    for delimiter in ",;\t|":
        # Only a real table has cells: a sentence with a comma in it has none.
        if len(lines) > 1 and delimiter in lines[0]:
            try:
                header, *rows = csv.reader(text.strip().splitlines(keepends=True), delimiter=delimiter)
            except csv.Error:
                break
            if all(len(row) == len(header) for row in rows if row):
                return [pair for row in rows if row for pair in zip(header, row, strict=True)]
    return [("", found[1] if (found := _LABELLED.fullmatch(line)) else line.lstrip("-* ")) for line in lines]
