"""Whether a value under a secret-like key is a credential, or only names or stands in for one."""

import re

from sayso.detect.keys import KeyedValue, Style, words_of
from sayso.detect.text import is_ordinary

_PLACEHOLDER = re.compile(
    r"""
      \$\{.*\} | \$\(.*\) | \$[A-Z_][A-Z0-9_]* | \$[a-z]*(?:_|pass|pw|secret|token|key)[a-z_]*
    | \$[a-z]+(?:[A-Z][a-z]+)+ | \$\d | \$env:\w+
    | [#%]?\{[^"]*\} | <[^<>]*>(?::<[^<>]*>)? | <%.*%> | \[[A-Za-z _-]*\]
    | %\w+% | %(?:\(\w+\))?[srd] | __\w+__ | @\w+@
    | (?i: (?:\w{1,8}[-_]){0,2} (?:x{3,}[-_ ]?)++ | \w{0,8}[-_]?(?:\.{3}|…|\*{3,})
         | [\W_]{0,3} | [01] | my_?token\d? | [-_.:*•#? ]++
         | null | nil | none | nan | true | false | undefined | n/a | unknown | empty | todo | tbd | redacted
         | hidden | required | optional | not[ _-]set | unset
         | (?:\w{1,8}[-_])?(?:your|insert|replace)[-_ ][a-z _-]{0,40}(?:key|token|secret|password|me|this)
         | [a-z_ -]{0,40}(?:key|token|secret|password|goes)[-_ ]here
         | (?:os\.environ|os\.getenv|process\.env|env\(|env\[|env:|op://|vault:|arn:).* )
    """,
    re.VERBOSE,
)
_TEMPLATE = re.compile(r"\$\{\w|\{\{ ?[\w.]|\{[a-z_][a-z_.\[\]]{2,40}\}(?!\d)|%\(\w{1,40}\)s|%s\b")
_VERSION = re.compile(r"[\^~<>=v ]{0,3}\d{1,4}\.\d{1,4}\.[\dx*]{1,4}(?:[-+ ].*)?|[\^~<>=]{1,2} ?[\d.x]+")
_LOCATION = re.compile(r"(?:~|\.\.?|[A-Z]:)?[/\\][a-z._A-Z-]{1,40}(?:[/\\][\w.-]{1,24})*+/?|\w+://\S*")
_FILE = re.compile(r"[\w./-]+\.(?:pem|key|json|txt|ya?ml|js|ts|py|html|crt|p12|env|md|csv|png|jpg|pdf)")
_SECRET_NAME = re.compile(r"(?:[A-Z][A-Z0-9]*_)+(?:KEY|TOKEN|SECRET|PASSWORD|PASS|ID)|X-[A-Za-z-]+")
_SENTENCE = re.compile(
    r"(?i)(?:^| )(?:the|an?|to|of|is|for|if|or|be|not|must|your|with"
    r"|when|in|and|used?|from|that|this|password)\b"
)
_HASH = re.compile(r"[0-9a-fA-F-]+|sha\d+[-:].*")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|digest|negotiate|apikey|api-key|bot|oauth|ntlm) +")
_COOKIE = re.compile(r"[\w.%-]{1,80}=[^\s;]")
_CHUNKS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_OAUTH_NAMES = frozenset({"client_secret", "access_token", "refresh_token", "id_token", "authorization_code"})
_LONGEST_PLACEHOLDER = 200


def is_placeholder(value: str) -> bool:
    return len(value) <= _LONGEST_PLACEHOLDER and _PLACEHOLDER.fullmatch(value) is not None


def is_opaque(value: str, shortest: int) -> bool:
    """Whether a value looks generated, as opposed to made of words."""
    if len(value) < shortest or " " in value or not value.isascii():
        return False
    chunks = _CHUNKS.findall(value[:200])
    if any(chunk.isdigit() for chunk in chunks):
        return any(chunk.isalpha() for chunk in chunks)
    return len(value) >= 16 and len(chunks) * 3 > len(value[:200]) and not value.islower()


def secret_offset(field: KeyedValue) -> int | None:
    """How far into the value the credential starts (after `Bearer `), or None if there is none."""
    value, shape = field.value.text, field.meaning.shape
    scheme = _SCHEME.match(value) if shape != "password" else None
    offset = scheme.end() if scheme else 0
    value = value[offset:]
    if is_placeholder(value) or (len(value) <= _LONGEST_PLACEHOLDER and _only_refers(value, field)):
        return None
    if shape == "authorization":
        found = (not is_ordinary(value.lower()) and " " not in value) if scheme else is_opaque(value, 8)
        found = found or (scheme is not None and 'response="' in value)
    elif shape == "cookie":
        found = _COOKIE.match(value) is not None or is_opaque(value, 16)
    elif shape == "pin":
        # A bare `pin` is as often a socket on a board.
        shortest = 3 if field.key.lower().endswith(("v", "c", "code")) else 4
        found = value.isdecimal() and shortest <= len(value) <= 8
    else:
        found = _fits(value, field)
    return offset if found else None


def _only_refers(value: str, field: KeyedValue) -> bool:
    if _VERSION.fullmatch(value) or _FILE.fullmatch(value) or _SECRET_NAME.fullmatch(value):
        return True
    if _TEMPLATE.search(value):
        return True
    if _LOCATION.fullmatch(value) and not is_opaque(value.replace("/", ""), 30):
        return field.meaning.shape != "password" or not re.match(r"/(?!run/|etc/|var/|[a-z/_-]+$)", value)
    words = words_of(value)
    if value in _OAUTH_NAMES or (field.key == "id-token" and value in ("read", "write")):
        return True
    if (
        field.key == "secrets"
        and value.islower()
        and words[-1:] in (["password"], ["key"], ["token"], ["secret"])
    ):
        return True  # Compose and CI files list their secrets by name
    # ACCESS_TOKEN = "access_token" defines a name.
    return len(words) > 1 and words == words_of(field.key)[-len(words) :]


def _fits(value: str, field: KeyedValue) -> bool:
    shape, qualifier = field.meaning.shape, field.meaning.qualifier
    setting = field.key.isupper() and bool(qualifier)  # STRIPE_KEY, as in an environment
    if " " in value and _is_prose(value, Style.LITERAL if field.key.isupper() else field.style):
        return False
    if shape == "password":  # "password": "Password" is a caption
        return field.key.lower() != value.lower() or not value.istitle()
    if shape == "short_password":
        wordy = all(map(is_ordinary, words_of(value[:80]))) and not is_opaque(value, 6)
        sure = setting or field.key.lower() in ("pwd", "pw") or not wordy
        return len(value) >= 4 and (sure or any(key.lower().startswith("user") for key in field.record()))
    if shape == "secret":
        is_caption = value.lower() == field.key.lower() and not value.islower()
        return len(value) >= (6 if value.isdigit() else 4) and not is_caption
    if shape in ("opaque", "key") and re.search(r"[\[\\(]", value[:200]):  # a regular expression, or code
        return False
    if shape == "opaque":
        if field.key.lower().endswith(("sig", "id")):
            return is_opaque(value, 20) and not (field.key.lower().endswith("id") and "-" in value)
        return is_opaque(value, 6 if qualifier else 8) or _is_made_up(value, field.key)
    if qualifier:
        telling = setting or _is_random(value) or len(value) >= 32
        return is_opaque(value, 12) and telling and "/" not in value[:1]
    return is_opaque(value, 20) and _is_random(value) and not _HASH.fullmatch(value)


def _is_made_up(value: str, key: str) -> bool:
    """Whether a value is a secret that somebody typed, unlike a lexer's short or ordinary tokens."""
    if not (len(value) >= 8 and value.islower() and value.replace("-", "").isalpha()):
        return False
    if key.isupper():
        return not is_ordinary(value)
    return len(value) >= 10 and key.lower() == "token" and not all(map(is_ordinary, value.split("-")))


def _is_random(value: str) -> bool:
    sample = value[:200]
    return len(_CHUNKS.findall(sample)) * 3.2 > len(sample) and not any(char in sample for char in ":.,(")


def _is_prose(value: str, style: Style) -> bool:
    """Whether a value is a description or caption. A passphrase is hardly a sentence about passwords."""
    sample = value[:200]
    about_secrets = r"(?i)\b(?:password|secret|token|key|passphrase)s?\b|:$"
    if style is Style.LITERAL and not re.search(about_secrets, sample):
        return False
    if re.search(r"[A-Za-z]\d|\d[A-Za-z]|[#@!$]|\d$", sample) and sample.count(" ") < 5:
        return False
    return _SENTENCE.search(sample) is not None and not re.fullmatch(r"my [a-z ]+", sample)
