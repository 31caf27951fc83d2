"""Street addresses in prose. A pattern finds the street; the unit and postcode are added to it."""

import re
from collections.abc import Iterator

from sayso.detect.findings import Finding
from sayso.detect.people import PARTICLES, is_known_name
from sayso.detect.text import before, is_ordinary, shadow_of, table


def _any_of(group: str) -> str:
    words = {shadow_of(word) for word in table("streets")[group].split()}
    return "(?i:" + "|".join(map(re.escape, sorted(words, key=lambda word: (-len(word), word)))) + ")"


_NUMBER = r"\d{1,5}(?:[A-Za-z]|[-/]\d{1,4})?"
_WORD = r"(?:[A-Za-z][A-Za-z'-]{0,24}\.?|\d{1,3}(?:st|nd|rd|th))"
_CAPITAL = r"(?:[A-Z][A-Za-z'-]{0,24}\.?|\d{1,3}(?:st|nd|rd|th))"
_MARGIN = r"(?:[>?*#|]{1,3} )?"  # what quoting puts before each line
_UNIT = rf"(?:{_any_of('units')}\.? ?#?|#)(?:\d{{1,5}}[A-Za-z]?|[A-Z]\d{{0,4}})\b"
_CUE = (
    r"(?i:corner of|address(?:es)?(?: is| to| with|:|\?)|(?:liv(?:es?|ed|ing)"
    r"|resid(?:es?|ing)|located|staying|meet(?: \w+)?"
    r"|office is|arrived?|gr[eo]w(?:ing|n)? up|situated|(?:drop|pick)\w{0,4} \w+ (?:off|up)"
    r"|house|flat|apartment|restaurant|shop|store|hotel)(?: is)? (?:at|on|in)|"
    r"(?:north|south|east|west) (?:side|end) of|"
    r"(?:mov|ship|deliver|sen[dt]|mail"
    r"|return|taxi|driv|relocat|parcel)\w{0,4}(?: \w+){0,2} to)"
)

SUFFIXED = rf"\b{_NUMBER},? (?:{_WORD} ){{1,4}}{_any_of('suffixes')}\b"
CAPITALISED = (
    rf"\b{_NUMBER} (?:{_CAPITAL} ){{1,3}}(?:{_any_of('capitalised_suffixes')}|{_any_of('rare_suffixes')})s?\b"
)
PREFIXED = (
    rf"\b(?:{_any_of('prefixes')} (?:{_WORD} ){{0,4}}{_WORD},? (?:(?:n[o.]|[Nn]r\.?) ?)?{_NUMBER}\b"
    rf"|{_NUMBER},? {_any_of('prefixes')} (?:[a-z]{{1,3}}[ ']){{0,2}}{_WORD}(?: {_CAPITAL}){{0,3}})"
)
COMPOUND = (
    rf"\b(?:[A-Za-z][A-Za-z-]{{2,30}}{_any_of('endings')}|(?:{_CAPITAL} ){{0,2}}{_WORD} {_any_of('infixes')})"
    rf" {_NUMBER}\b"
)
BOXED = (
    r"\b(?i:(?:p\.? ?o\.? box|post office box|postbox|postfach|postbus|apartado) \d{1,6}\b"
    r"|(?:(?:psc|unit) \d{3,5},? box \d{1,5}|us(?:ns|nv|s|cgc) [a-z]{2,20}),?\s{1,3}[adf]po a[aep] \d{5}\b)"
)
BEFORE_UNIT = (
    rf"\b(?:{_NUMBER} (?:{_WORD} ){{0,3}}{_WORD}|(?:{_WORD}"
    rf" ){{1,3}}{_NUMBER}\.?),?\s{{1,3}}{_MARGIN}(?i:apt|suite)\.? \d"
)
# With no street word, the lines around a name and a number show what they are.
BEFORE_TOWN = (
    rf"\b((?:\d{{1,5}} )?{_CAPITAL}(?: {_WORD}){{0,3}},? {_NUMBER})\.?(?:, |,?\r?\n ?)"
    r"(?:[A-Z]-)?(?:\d{4,5}|\d{3} \d\d|\d\d-\d{3}|\d{4,5}-\d{3})(?: ?[A-Z]{2})?,?\s[A-Z][a-z]"
)
# An English street with its number last, as on the Continent. Only the town that follows shows it.
NUMBER_LAST = rf"\b(?:{_CAPITAL} ){{1,3}}(?:Street|Road|Avenue|Lane|Boulevard|Square) {_NUMBER}\b"
BEFORE_STREET = rf"\b((?:{_CAPITAL} ){{1,3}}{_NUMBER}\.? (?:[Ss]t\.|[Ss]treet\b))"
CUED = (
    rf"\b{_CUE}\s{{1,3}}((?:\d{{1,5}} ){{0,2}}(?:{_CAPITAL} ){{1,3}}{_NUMBER}\b"
    rf"|(?:{_NUMBER} ){{1,2}}{_CAPITAL}(?: {_CAPITAL}){{1,3}})"
)

_LEADING_NUMBERS = re.compile(r"(?<![\w.:/,+#-])(?:\d{1,6} ){1,2}$")
_DIRECTION = re.compile(r"\.? (?:[NS][EW]?|[EW]|North|South|East|West)\b")
_UNITS = re.compile(rf"(?:\.?(?:, |,?\r?\n ?{_MARGIN}| ){_UNIT}){{1,2}}")
_UNIT_BEFORE = re.compile(rf"\b{_any_of('units')}\.? \d{{1,5}}[A-Za-z]?,?\s{{1,2}}$")
_PREPOSITION = re.compile(r"\b(?:on|to|from|in|near) $")
_PLACE = r"[A-Z][A-Za-z'.-]{1,24}+(?: [A-Z][A-Za-z'-]{1,24}+){0,2}"
_POSTCODE = (
    r"(?:\d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d"
    r"|(?:(?<=[A-Z]{2} )|(?<=[A-Z]{2}, ))\d{4}|\d{6})"
)
# Only a comma with a space after it is crossed: a bare one separates cells.
_TOWN = re.compile(
    rf"\.?(?:, |,?\r?\n ?)(?:(?:{_PLACE},? ){{1,3}}{_POSTCODE}"
    rf"|(?:[A-Z]-)?(?:\d{{4,5}}(?:-\d{{3}}| [A-Z]{{2}})?|\d{{3}} \d\d|\d\d-\d{{3}}) {_PLACE})(?![\w-])"
)
# A full stop after a whole word, or after a street's short suffix, with no unit or direction behind it.
_SENTENCE_END = re.compile(
    rf"(?:[a-z]{{4}}|[a-z] (?:St|Rd|Ave?|Dr|Ln|Way|Lane|Road)(?!\. (?:{_UNIT}|[NSEW]{{1,2}}\b)))(?=\. [A-Z])"
)
_POSTCODE_LAST = re.compile(rf" {_POSTCODE}$")
_CUE_BEFORE = re.compile(rf"(?:{_CUE}|\bat)\s{{1,3}}$")
_COMMON_SUFFIX = re.compile(rf" {_any_of('capitalised_suffixes')}$")
_GRAMMAR = frozenset(table("streets")["never_in_a_name"].split())
_MONTHS = re.compile(
    r"(?i)\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t?ember|ober)?\b"
)


def _address(shadow: str, start: int, end: int) -> Finding:
    unit = _UNIT_BEFORE.search(shadow, max(0, start - 20), start)
    if lead := unit or _LEADING_NUMBERS.search(shadow, max(0, start - 14), start):
        start = lead.start()
    for part in (_DIRECTION, _UNITS, _TOWN):
        if match := part.match(shadow, end):
            end = match.end()
    if stop := _SENTENCE_END.search(shadow, start, end):
        has_number = any(map(str.isdigit, shadow[start : stop.start()]))
        end = stop.end() if has_number and not _POSTCODE_LAST.search(shadow, stop.end(), end) else end
    return Finding("location.precise", start, end - (shadow[end - 1] == "."), "ADDRESS", "pattern")


def is_in_licence(shadow: str, start: int) -> bool:
    """Whether an address is the GPL's publisher's, which heads countless source files."""
    return re.search(r"software\W+foundation\W+inc\W+$", before(shadow, start)) is not None


def _words(shadow: str, start: int, end: int) -> list[str]:
    return re.findall(r"\b[A-Za-z][A-Za-z'-]*", shadow[start:end])


def _has_evidence(shadow: str, start: int, end: int) -> bool:
    return bool(
        _UNIT_BEFORE.search(shadow, max(0, start - 20), start)
        or _UNITS.match(shadow, end)
        or _TOWN.match(shadow, end)
        or _CUE_BEFORE.search(before(shadow, start))
    )


def _is_in_number(shadow: str, start: int) -> bool:
    return re.search(r"(?:\d[.:]|[\w][-/]|[$%#])$", before(shadow, start, 2)) is not None


def suffixed(shadow: str, start: int, end: int) -> Iterator[Finding]:
    *name, suffix = _words(shadow, start, end)
    if _is_in_number(shadow, start) or re.match(r"[(\[_=]|\.\w", shadow[end : end + 2]):
        return
    if any(word in _GRAMMAR for word in name):
        return
    capitalised = all(word[0].isupper() or word in PARTICLES for word in name)
    if suffix.lower() in ("str", "dr", "drive", "ln", "av", "lane", "st", "rd"):
        is_disk = suffix == "Drive" and name and name[-1].isupper()
        found = capitalised and suffix[0].isupper() and not is_disk
    else:
        found = capitalised or not all(map(is_ordinary, name)) or suffix in ("street", "avenue")
    if found or (suffix != "str" and _has_evidence(shadow, start, end)):
        yield _address(shadow, start, end)


def capitalised(shadow: str, start: int, end: int) -> Iterator[Finding]:
    street = shadow[start:end]
    *name, suffix = _words(shadow, start, end)
    if _is_in_number(shadow, start) or not suffix[0].isupper() or _MONTHS.search(street):
        return
    common = _COMMON_SUFFIX.search(street) and not street.isupper() and not _GRAMMAR & {*map(str.lower, name)}
    # "to 24 Patrick Walks" names somebody; "to 2 Serial Ports" does not.
    named = _PREPOSITION.search(before(shadow, start, 6)) and any(map(is_known_name, name))
    if common or named or _has_evidence(shadow, start, end):
        yield _address(shadow, start, end)


def prefixed(shadow: str, start: int, end: int) -> Iterator[Finding]:
    prefix, *name = _words(shadow, start, end)
    if not name or _is_in_number(shadow, start) or re.match(r"[.:]\d", shadow[end : end + 2]):
        return
    if any(word in _GRAMMAR and word not in ("a", "no") for word in name) or name[-1].isupper():
        return
    named = any(word[0].isupper() for word in name)
    # In lower case these are English or code.
    dotted = prefix in ("al", "pl", "os") and not before(shadow, start, 3).endswith("et ")
    ambiguous = prefix in ("via", "r", "c", "os", "al", "str", "av", "bd", "pl")
    if dotted and named and not any(is_ordinary(word.lower()) for word in name):
        found = True
    elif ambiguous or (prefix.isupper() and prefix != "C"):
        found = named and _has_evidence(shadow, start, end)
    else:
        found = named or not all(map(is_ordinary, name))
    if found:
        yield _address(shadow, start, end)


def compound(shadow: str, start: int, end: int) -> Iterator[Finding]:
    words = _words(shadow, start, end)
    while len(words) > 2 and is_ordinary(words[0].lower()):
        start += len(words.pop(0)) + 1
    last = words[-1].lower()
    if words[-1].isupper() or re.match(r"[.:]\d", shadow[end : end + 2]) or shadow[start - 1 : start] == ".":
        return
    # English has its own words that end like streets: "string 5", "Katie 12", "logic gate 3".
    english = ("pot", "gate", "tee", "str", "u", "ter", "ut", "alle")
    doubtful = last in english or last.endswith(("ring", "tie"))
    if len(words) == 1 and is_ordinary(last):
        return
    if words[0][0].isupper() and not doubtful:
        found = True
    elif doubtful and last not in ("str", "gate") and not last.endswith("ring"):
        found = words[0][0].isupper() and not is_ordinary(words[0].lower()) and len("".join(words)) > 7
    else:
        found = False
    if found or (not is_ordinary(words[0].lower()) and _has_evidence(shadow, start, end)):
        yield _address(shadow, start, end)


def boxed(shadow: str, start: int, end: int) -> Iterator[Finding]:
    yield _address(shadow, start, end)


def before_unit(shadow: str, start: int, end: int) -> Iterator[Finding]:
    end = start + len(re.split(rf"(?i),?\s+{_MARGIN}(?:apt|suite)\.? \d$", shadow[start:end])[0])
    words = _words(shadow, start, end)
    while words and shadow[start].isalpha() and is_ordinary(words[0].lower()) and words[0].islower():
        start += len(words.pop(0)) + 1
    if words and not all(is_ordinary(word.lower()) for word in words) and words[-1].lower() != "test":
        yield _address(shadow, start, end)


def cued(shadow: str, start: int, end: int) -> Iterator[Finding]:
    words = _words(shadow, start, end)
    if _MONTHS.search(shadow[start:end]) or re.match(r"[.:]\d", shadow[end : end + 2]):
        return
    if any(not word.isupper() and not is_ordinary(word.lower()) for word in words):
        yield _address(shadow, start, end)


def number_last(shadow: str, start: int, end: int) -> Iterator[Finding]:
    if _TOWN.match(shadow, end):
        yield _address(shadow, start, end)


def before_town(shadow: str, start: int, end: int) -> Iterator[Finding]:
    words = _words(shadow, start, end)
    while len(words) > 1 and shadow[start].isalpha() and is_ordinary(words[0].lower()):
        start += len(words.pop(0)) + 1
    # "Release 4, 2019 Edition" and "Smith 12, 2004 Springer" hold a year, not a postcode.
    if not re.match(r"\.?,?\s+(?:19|20)\d\d [A-Z][a-z]", shadow[end : end + 12]) and words[0].istitle():
        yield from cued(shadow, start, end)
