"""Finds the owner's saved items, however they are spelled or encoded.

A text is squeezed to its letters and digits, which makes spacing and punctuation irrelevant. Each match is
then traced back and checked against the text's own word boundaries.
"""

import base64
import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import accumulate, pairwise
from typing import NamedTuple

from sayso.detect.findings import Finding, kind_of
from sayso.detect.literals import Literals
from sayso.detect.text import fold, plain, table
from sayso.terms import SavedItem

_BLOCK = 64
_WIDEST_GAP = 40
# From this length on, letters in the right order are no accident, wherever the gaps fall.
_UNMISTAKABLE = 8
_SYNTAX = re.compile(r"""[|;\t\n\r"{}\[\]<>:=\\]|,(?! )|'.|.'""")
_CODE_BEFORE = re.compile(r"\+\d{1,3}[ .-]?(?:\(0\) ?)?\(?$")
_COMBINING = re.compile("[\u0300-\u036f]*")
_HEX_RUN = re.compile(r"[0-9A-Fa-f]{12,}")
_BASE64_RUN = re.compile(r"[A-Za-z0-9+/_-]{7,}={0,2}")


class _Spelling(NamedTuple):
    item: SavedItem
    type: str
    text: str
    breaks: frozenset[int]  # where its own words part, counted in letters and digits


class Saved:
    """Finds every spelling and encoding of the saved items in a text."""

    def __init__(self, items: Sequence[SavedItem]) -> None:
        self._spellings: list[_Spelling] = []
        needles = []
        for item in items:
            for data_type, text in dict.fromkeys(spellings(item)):
                if words := fold(text).split():
                    breaks = frozenset(accumulate(map(len, words[:-1])))
                    self._spellings.append(_Spelling(item, data_type, text, breaks))
                    needles.append("".join(words))
        self._squeezed = Literals(needles)
        self._items = [item for item in items if item.value.strip()]
        self._exact = Literals([item.value for item in self._items])
        self._encoded = [(item, *encoded) for item in items for encoded in sorted(set(encodings(item)))]
        self._encodings = Literals([text for _, _, text in self._encoded])

    def find(self, text: str) -> Iterator[Finding]:
        yield from self._find_encoded(text)
        folded = fold(text)
        for index, start, end in self._exact.find(text):
            item = self._items[index]
            # A value with its own quotes or commas is one value when it is written exactly.
            if _is_whole(text, folded, start, end, item):
                yield _finding(item, item.type, start, end)
        matches = self._squeezed.find(folded.replace(" ", ""))
        if not matches:
            return
        blocks = range(0, len(folded), _BLOCK)
        totals = [0, *accumulate(_BLOCK - folded.count(" ", start, start + _BLOCK) for start in blocks)]
        for index, first, last in matches:
            spelling = self._spellings[index]
            start, end = _trace(folded, totals, first), _trace(folded, totals, last - 1) + 1
            is_close = end - start <= (last - first) * _WIDEST_GAP
            if is_close and _is_whole(text, folded, start, end, spelling.item):
                for piece in _pieces(text, folded, start, end, spelling):
                    yield _finding(spelling.item, spelling.type, *piece)

    def _find_encoded(self, text: str) -> Iterator[Finding]:
        matches = self._encodings.find(text)
        if not matches:
            return
        runs = {False: [run.span() for run in _BASE64_RUN.finditer(text)]}
        runs[True] = [run.span() for run in _HEX_RUN.finditer(text)]
        for index, start, _ in matches:
            item, is_hex, _ = self._encoded[index]
            run = bisect_right(runs[is_hex], (start, len(text))) - 1
            yield _finding(item, item.type, *runs[is_hex][run])


def _finding(item: SavedItem, data_type: str, start: int, end: int) -> Finding:
    return Finding(data_type, start, end, kind_of(data_type), "saved", item.key)


def _trace(folded: str, totals: list[int], position: int) -> int:
    """The offset of the letter or digit that has `position` others before it."""
    block = bisect_right(totals, position) - 1
    offset, left = block * _BLOCK, position - totals[block]
    for word in folded[offset : offset + _BLOCK].split(" "):
        if left < len(word):
            break
        offset, left = offset + len(word) + 1, left - len(word)
    return offset + left


def _is_whole(text: str, folded: str, start: int, end: int, item: SavedItem) -> bool:
    for inside, outside, beyond in ((start, start - 1, start - 2), (end - 1, end, end + 1)):
        if not 0 <= outside < len(text) or folded[inside] == " ":
            continue
        if folded[outside] == " ":
            # A short number is not itself in 3.94110 or 7c1e-4110-b3d4.
            joined = text[outside] in ".-" and 0 <= beyond < len(text) and folded[beyond].isdigit()
            is_short_number = end - start < 7 and folded[inside].isdigit()
            if joined and is_short_number and (outside < start or text[outside] == "."):
                return False
        elif not _may_touch(text, inside, outside, end - start, item):
            return False
    return True


def _may_touch(text: str, inside: int, outside: int, length: int, item: SavedItem) -> bool:
    if text[inside] >= "\u2e80" or text[outside] >= "\u2e80":  # scripts without spaces between words
        return True
    if item.type == "identity.dob":
        return outside > inside and text[outside] == "T"
    if item.type == "contact.phone":
        after_code = outside < inside and bool(_CODE_BEFORE.search(text[max(0, inside - 10) : inside]))
        return text[outside] in "xX" or after_code
    return item.type == "secret.credential" and length >= 12


def _pieces(text: str, folded: str, start: int, end: int, spelling: _Spelling) -> list[tuple[int, int]]:
    """The match, parted where it crosses into another cell or string. Empty if it is an accident."""
    words = [word.span() for word in re.compile(r"\S+").finditer(folded, start, end)]
    size = sum(last - first for first, last in words)
    pieces, seen, breaks = [[start, words[0][1]]], 0, set()
    for (first, left), (right, last) in pairwise(words):
        seen += left - first
        gap = text[left:right]
        if _COMBINING.fullmatch(gap):
            pieces[-1][1] = last
            continue
        breaks.add(seen)
        if len(gap) > _WIDEST_GAP or (seen not in spelling.breaks and len(gap) > 3):
            return []
        if _SYNTAX.search(gap):
            pieces.append([right, last])
        else:
            pieces[-1][1] = last
    numeric = folded[start:end].replace(" ", "").isdigit()
    parts_wrongly = not breaks <= spelling.breaks and not (size > 3 and len(breaks) == size - 1)
    if spelling.type == "identity.dob" and numeric:
        # 1/12/90 and 11/2/90 are different days, and 11290 is only a number.
        if (breaks != spelling.breaks and (breaks or size < 8)) or len(pieces) > 1:
            return []
    elif (size < _UNMISTAKABLE and parts_wrongly) or (numeric and len(pieces) > 4):
        return []
    pieces[0][0] = _widened_start(text, start, pieces[0][1], spelling)
    accents = _COMBINING.match(text, end)
    pieces[-1][1] = accents.end() if accents else end
    return [(first, last) for first, last in pieces]


def _widened_start(text: str, start: int, end: int, spelling: _Spelling) -> int:
    """A phone number's start, with the plus sign, country code or bracket in front of it."""
    if spelling.type != "contact.phone":
        return start
    if code := _CODE_BEFORE.search(text, max(0, start - 10), start):
        return code.start()
    lead = text[start - 1 : start]
    return start - 1 if lead == "+" or (lead == "(" and ")" in text[start:end]) else start


# The ways in which a saved item may be written.

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
# In German, French, Spanish, Portuguese, Italian and Dutch.
_OTHER_MONTHS = (
    "januar janvier enero janeiro gennaio januari",
    "februar février febrero fevereiro febbraio februari",
    "märz mars marzo março maart",
    "avril abril aprile",
    "mai mayo maio maggio mei",
    "juni juin junio junho giugno",
    "juli juillet julio julho luglio",
    "août agosto augustus",
    "septembre septiembre setembro settembre",
    "oktober octobre octubre outubro ottobre",
    "novembre noviembre novembro",
    "dezember décembre diciembre dezembro dicembre",
)
_SHORT_FORMS = table("streets")["short_forms"]
_LONG_FORMS = {short: long for long, short in _SHORT_FORMS.items()}
_TWO_LETTERS = str.maketrans(
    {"ß": "ss", "ä": "ae", "ö": "oe", "ü": "ue", "æ": "ae", "ø": "oe", "å": "aa", "œ": "oe"}
)
_NAME_SUFFIXES = ("jr", "sr", "ii", "iii", "iv", "phd", "md")
# Fewer bytes than this turn up in unrelated base64 and hex by chance.
_SHORTEST_ENCODED = 6


def spellings(item: SavedItem) -> Iterator[tuple[str, str]]:
    """(data type, text) for the item and each telling part of it."""
    for text in (item.value, plain(item.value), *item.keywords, *_parts(item)):
        lower = unicodedata.normalize("NFC", text).lower()
        for form in (text, lower.translate(_TWO_LETTERS), lower.replace("ß", "ss"), lower.replace("ss", "ß")):
            if form is text or (form != lower and ("ß" not in form or "straße" in form)):
                yield item.type, form
    if len(raw := item.value.encode("utf-8", "surrogatepass")) >= _SHORTEST_ENCODED:
        yield item.type, raw.hex(" ")  # as dumps print it, with spaces or colons
        if len(item.value) < len(raw) < 1.3 * len(item.value):
            yield item.type, raw.decode("latin-1")  # what its bytes read as, one escape at a time
    if postcode := item.meta.get("zip"):
        yield "location.coarse", postcode


def _parts(item: SavedItem) -> Iterator[str]:
    if item.type == "identity.dob":
        yield from _dates(item.value)
    elif item.type == "contact.phone":
        yield from _phone_forms(item.value)
    elif item.type == "identity.name":
        yield from _name_forms(item)
    elif item.type == "location.precise":
        first_line = re.split("[,\n]", item.value)[0]
        numbered = any(map(str.isdigit, first_line)) and any(map(str.isalpha, first_line))
        near = (item.meta.get(key, "") for key in ("street", "intersection"))
        for street in (item.value, *near, first_line if numbered else ""):
            yield street
            for forms in (_SHORT_FORMS, _LONG_FORMS):
                yield " ".join(forms.get(word, word) for word in fold(street).split())


def _name_forms(item: SavedItem) -> Iterator[str]:
    family, comma, given = item.value.partition(",")
    inverted = comma and fold(given).strip() not in _NAME_SUFFIXES
    words = (f"{given} {family}" if inverted else family).split()
    words = [word for word in words if fold(word).strip() not in _NAME_SUFFIXES]
    first = item.meta.get("first", words[0] if len(words) > 1 else "")
    last = item.meta.get("last", words[-1] if len(words) > 1 else "")
    if first and last:
        yield from (f"{first} {last}", f"{last}, {first}")
    if sum(map(str.isalpha, last)) >= 4:
        yield last


def _phone_forms(value: str) -> Iterator[str]:
    import phonenumbers

    digits = re.sub(r"\D", "", value)
    if digits.startswith("0") and not digits.startswith("00"):
        yield digits[1:]  # what follows the country code, whichever that is
        return
    try:
        number = phonenumbers.parse(re.sub("^00", "+", value.strip()), "US")
    except phonenumbers.NumberParseException:
        return
    number.extension = None
    code, national = number.country_code, phonenumbers.national_significant_number(number)
    yield from (national, f"+{code} {national}", f"00{code} {national}", f"+{code} (0) {national}")
    yield phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)


def _readings(value: str) -> Iterator[date]:
    """The dates that a text may mean. 03/04/1990 has two."""
    numbers = [int(number) for number in re.findall(r"\d{1,8}", value)][:3]
    named = [index for index, month in enumerate(_MONTHS, 1) if month[:3] in value.lower()]
    if len(numbers) == 1:
        numbers = [numbers[0] // 10000, numbers[0] // 100 % 100, numbers[0] % 100]
    if named and len(numbers) >= 2:
        orders = [(max(numbers[:2]), named[0], min(numbers[:2]))]
    elif len(numbers) == 3:
        one, two, three = numbers
        orders = [(one, two, three)] if one > 31 else [(three, one, two), (three, two, one)]
    else:
        return
    for year, month, day in orders:
        try:
            yield date(year if year > 99 else year + (1900 if year > 30 else 2000), month, day)
        except ValueError:
            continue


def _dates(value: str) -> Iterator[str]:
    for born in _readings(value):
        year, name = born.year, _MONTHS[born.month - 1]
        for day, month in ((f"{born.day}", f"{born.month}"), (f"{born.day:02}", f"{born.month:02}")):
            yield f"{year}-{month}-{day}"
            for years in (f"{year}", f"{year % 100:02}"):
                yield from (f"{month}/{day}/{years}", f"{day}/{month}/{years}", f"{day}-{name[:3]}-{years}")
            ordinal = "th" if 11 <= born.day <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(born.day % 10, "th")
            yield f"{year}年{month}月{day}日"
            for word in _OTHER_MONTHS[born.month - 1].split():
                yield from (f"{day} {word} {year}", f"{day} de {word} de {year}")
            for word in (name, name[:3], name[:4]):
                for nth in (day, day + ordinal):
                    yield from (f"{word} {nth}, {year}", f"{nth} {word} {year}", f"{nth} of {word} {year}")
                yield f"{year} {word} {day}"


def encodings(item: SavedItem) -> Iterator[tuple[bool, str]]:
    """(is hex, text) for the item's bytes in hex, and in base64 at each of its three alignments."""
    forms = {item.value, item.value.lower(), item.value.upper()}
    if not any(map(str.isalpha, item.value)):
        forms.add(re.sub(r"\D", "", item.value))
    for form in forms:
        raw = form.encode("utf-8", "surrogatepass")
        if len(raw) < _SHORTEST_ENCODED:
            continue
        yield from ((True, raw.hex()), (True, raw.hex().upper()))
        for shift in range(3):
            # Keep only the characters that no neighbouring byte affects.
            first, last = (0, 2, 3)[shift], (shift + len(raw)) * 8 // 6
            text = base64.b64encode(bytes(shift) + raw).decode()[first:last]
            yield from ((False, text), (False, text.replace("+", "-").replace("/", "_")))


# Coordinates near a place that the owner saved.

_NEAR_METRES = 350
_EARTH_METRES = 6_371_000
_DEGREES = re.compile(r"(?<![\w.])(-?\d{1,3}\.\d{2,20})(?!\d|\.\d)(?:°? ?([SW])\b)?")
_PAIR = re.compile(r"\s*(-?\d{1,3}(?:\.\d+)?)\s*,\s*(-?\d{1,3}(?:\.\d+)?)\s*")
_WIDEST_COORDINATE_GAP = 60


def _position(item: SavedItem) -> tuple[float, float] | None:
    pair = _PAIR.fullmatch(f"{item.meta.get('lat')},{item.meta.get('lon', item.meta.get('lng'))}")
    if pair is None and item.type.startswith("location."):
        pair = _PAIR.fullmatch(item.value)
    return (float(pair[1]), float(pair[2])) if pair else None


def _metres(one: tuple[float, float], other: tuple[float, float]) -> float:
    lat1, lon1, lat2, lon2 = map(math.radians, (*one, *other))
    north, east = math.sin((lat2 - lat1) / 2), math.sin((lon2 - lon1) / 2)
    haversine = north**2 + math.cos(lat1) * math.cos(lat2) * east**2
    return 2 * _EARTH_METRES * math.asin(math.sqrt(min(1, max(0, haversine))))


class Places:
    """Finds coordinates near the saved places."""

    def __init__(self, items: Sequence[SavedItem]) -> None:
        self._places = [(item.key, position) for item in items if (position := _position(item))]

    def near(self, lat: float, lon: float) -> str | None:
        if not (self._places and abs(lat) <= 90 and abs(lon) <= 180):
            return None
        distance, key = min((_metres((lat, lon), position), key) for key, position in self._places)
        return key if distance <= _NEAR_METRES else None

    def find(self, text: str) -> Iterator[Finding]:
        """Find two decimals in a row that are near a place, in either order: GeoJSON has longitude first."""
        if not self._places or "." not in text:
            return
        for one, two in pairwise(_DEGREES.finditer(text)):
            if two.start() - one.end() > _WIDEST_COORDINATE_GAP:
                continue
            first, second = (float(number[1]) * (-1 if number[2] else 1) for number in (one, two))
            key = self.near(first, second) or self.near(second, first)
            if key is None:
                continue
            # The comma is part of the value only in a string of its own; elsewhere it parts cells or items.
            edges = text[one.start() - 1 : one.start()] + text[two.end(1) : two.end(1) + 1]
            joined = text[one.end(1) : two.start()].strip() == "," and edges in ("", '""', "''")
            for start, end in [(one.start(), two.end(1))] if joined else [one.span(1), two.span(1)]:
                yield Finding("location.precise", start, end, "LOCATION", "geo", key)
