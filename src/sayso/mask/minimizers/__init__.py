"""Minimizers, which turn a value into a less exact one. Each gives None where no true form exists.

The text to minimize is the one in the agent's call. It may be only part of a saved item, so the item's
`meta` is used only as far as that text already tells it.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from sayso.mask.minimizers import health, places
from sayso.mask.minimizers.health import need_in_sentence
from sayso.mask.minimizers.words import holds, listed, same, table, words
from sayso.mask.values import Value
from sayso.terms import SavedItem, Tier

__all__ = ["WITHHELD", "default_minimizer", "minimize", "need_in_sentence"]

WITHHELD = "[withheld by Sayso]"

# No address, name or prescription is longer. The bound also keeps every pattern here cheap.
_LONGEST = 500


def default_minimizer(data_type: str, tier: Tier) -> str:
    """The minimizer for a rule that names none."""
    if data_type == "location.precise":
        return "neighborhood" if tier == Tier.PARTNER else "coarse-location"
    return str(table("defaults").get(data_type, "redact"))


def minimize(name: str, value: Value, item: SavedItem | None, today: date) -> str | None:
    """What to send in place of `value`. None also for token, alias and virtual-card, which need the store."""
    if name == "redact":
        return WITHHELD
    text = value.plain.strip()
    if len(text) > _LONGEST:
        return None
    less = _less_exact(name, value.type, text, item, today)
    return None if not less or same(less, text) or (item and same(less, item.value)) else less


def _less_exact(name: str, data_type: str, text: str, item: SavedItem | None, today: date) -> str | None:
    match name, data_type:
        case "coarse-location", "location.precise":
            return places.coarse(text, item)
        case "neighborhood", "location.precise":
            return places.neighborhood(text, item)
        case "intersection", "location.precise":
            return places.intersection(text, item)
        case "age-range", "identity.dob":
            return age_range(text, item, today)
        case "first-name", "identity.name":
            return first_name(text, item)
        case "initials", "identity.name":
            return initials(text, item)
        case "dietary-need", "health.allergy":
            return health.dietary_need(text, item)
        case "generic-name", "health.medication":
            return health.generic_name(text, item)
    return None


# A date of birth as a five-year range of ages.

_ADULT = 18
_OLDEST = 115
_TIME_OF_DAY = re.compile(r"[T ]\d\d?:\d\d.*")
_FILLERS = ("st", "nd", "rd", "th", "of", "the", "de", "er")


def age_range(text: str, item: SavedItem | None, today: date) -> str | None:
    """A range of ages, or `adult`, that is true under every reading of a date of birth."""
    readings = set(birth_dates(text, today))
    if item:
        readings = (readings & set(birth_dates(item.value, today))) or readings
    ages = {age for born in readings if (age := age_on(today, born)) is not None}
    starts = {age // 5 * 5 for age in ages}
    if len(starts) == 1:
        return f"{min(starts)}-{min(starts) + 4}"
    return "adult" if ages and min(ages) >= _ADULT else None


def age_on(today: date, born: date) -> int | None:
    """A person's age in years. None if nobody alive was born then."""
    age = today.year - born.year - ((today.month, today.day) < (born.month, born.day))
    return age if 0 <= age <= _OLDEST else None


def birth_dates(text: str, today: date) -> Iterator[date]:
    """Each date that a text could mean, with the month before the day first."""
    century = today.year // 100 * 100
    for year, month, day in _orders(text):
        years = {4: [int(year)], 2: [century + int(year), century - 100 + int(year)]}.get(len(year), [])
        for full_year in years:
            with suppress(ValueError, OverflowError):
                yield date(full_year, int(month), int(day))


def _orders(text: str) -> list[tuple[str, str, str]]:
    """(year, month, day), in each order that people write them."""
    said = [word for word in words(_TIME_OF_DAY.sub("", text)) if word not in _FILLERS]
    numbers = [word for word in said if word.isdecimal()]
    months = [month for month, names in table("months").items() if not set(names.split()).isdisjoint(said)]
    match numbers, months:
        case [one, two], [month]:
            return [(one, month, two), (two, month, one)] if len(one) == 4 else [(two, month, one)]
        case _ if len(numbers) != len(said):
            return []
        case [one, two, three], []:
            return [(one, two, three), (three, one, two), (three, two, one)]
        case [run], [] if len(run) == 8:
            return [(run[:4], run[4:6], run[6:]), (run[4:], run[:2], run[2:4]), (run[4:], run[2:4], run[:2])]
        case [year], [] if len(year) == 4:
            return [(year, "1", "1"), (year, "12", "31")]
    return []


# A person's name as a first name or as initials.

_NAME = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")


def first_name(text: str, item: SavedItem | None) -> str | None:
    if item is None:
        return _given(text)
    first = item.meta.get("first", "").strip() or _given(item.value)
    if not first or holds(first, text) or holds(first, item.meta.get("last", "")):
        return None
    return first if same(text, item.value) or holds(text, first) else None


def initials(text: str, item: SavedItem | None) -> str | None:
    parts = name_parts(text)
    if item:
        # A saved item is also found in base64, whose first letter is nobody's initial.
        known = " ".join((item.value, *item.meta.values(), *item.keywords))
        if parts and not any(holds(known, part) for part in parts):
            return None
    letters = [part[0].upper() for part in parts if part not in listed("names", "particles")]
    # In a script without capitals, one character can be a whole name.
    if not all(map(str.isupper, letters)) or all(len(part) == 1 for part in parts):
        return None
    return " ".join(f"{letter}." for letter in letters)


def _given(text: str) -> str | None:
    parts = name_parts(text)
    if len(parts) < 2 or len(parts[0]) < 2 or parts[0].lower() in listed("names", "particles"):
        return None
    # "RIVERA Maya" puts the family name first.
    family_first = parts[0].isupper() and len(parts[0]) > 2 and not parts[-1].isupper()
    return None if family_first else parts[0]


def name_parts(text: str) -> list[str]:
    """The words of a name, given name first, without titles. Empty if it is more than a name."""
    text = unicodedata.normalize("NFC", text)
    if re.search(r"[\d@_/=<>&;]|\band\b", text):
        return []
    pieces = [piece for piece in map(_untitled, text.split(",")) if piece]
    return [word for piece in reversed(pieces) for word in piece] if len(pieces) <= 2 else []


def _untitled(piece: str) -> list[str]:
    found = _NAME.findall(piece.replace("Ph.D", "PhD").replace("M.D.", "MD"))
    return [word for word in found if "".join(words(word)) not in listed("names", "titles")]
