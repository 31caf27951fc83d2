"""Coordinates with fewer decimals, and addresses without the door."""

import re
from decimal import ROUND_HALF_UP, Decimal

from sayso.mask.minimizers.words import holds, listed, same, table, words
from sayso.terms import SavedItem

_DEGREES = r"[-+]?[0-9]{1,3}(?:\.[0-9]+)?"
_COORDINATES = re.compile(rf"({_DEGREES})(?:(\s*,\s*)({_DEGREES}))?")
# The 18 of "18th St" is not a house number.
_HOUSE_NUMBER = re.compile(r"(?<!\d)\d+(?!\d|st\b|nd\b|rd\b|th\b)", re.IGNORECASE)


def coarse(text: str, item: SavedItem | None) -> str | None:
    if point := _COORDINATES.fullmatch(text):
        return _rounded(point, 1)
    return _area(text, item, "city", "state") or _town(text, item)


def neighborhood(text: str, item: SavedItem | None) -> str | None:
    if point := _COORDINATES.fullmatch(text):
        return _rounded(point, 2)
    return _area(text, item, "neighborhood", "city", "state") or coarse(text, item)


def intersection(text: str, item: SavedItem | None) -> str | None:
    if point := _COORDINATES.fullmatch(text):
        return _rounded(point, 3)
    if item is None or not (corner := item.meta.get("intersection", "").strip()):
        return None
    whole = same(text, item.value)
    house = _HOUSE_NUMBER.search(_street(item))
    if house and house[0] in _HOUSE_NUMBER.findall(corner):
        return None
    # A corner says more than a nickname or a town does, so the agent must have written the street.
    if not (whole or (house and holds(text, house[0]) and len(words(text)) > 1)):
        return None
    city, state, postcode = (
        fact if whole or holds(text, fact) else ""
        for fact in (item.meta.get(key, "").strip() for key in ("city", "state", "zip"))
    )
    result = ", ".join(filter(None, (corner, city, f"{state} {postcode}".strip())))
    return None if holds(result, text) else result


def _rounded(point: re.Match[str], decimals: int) -> str | None:
    exact = [Decimal(number) for number in (point[1], point[3]) if number]
    if any(abs(number) > 180 for number in exact):
        return None
    step = Decimal(10) ** -decimals
    # Adding zero turns -0.0 into 0.0.
    rough = [number.quantize(step, ROUND_HALF_UP) + 0 for number in exact]
    return None if rough == exact else (point[2] or "").join(map(str, rough))


def _street(item: SavedItem) -> str:
    return item.meta.get("street") or re.split("[,\n]", item.value)[0]


def _area(text: str, item: SavedItem | None, *keys: str) -> str | None:
    """The owner's own facts, for a text that gives the whole item, or both its door and its town."""
    if item is None or not item.meta.get(keys[0], "").strip():
        return None
    house = _HOUSE_NUMBER.search(_street(item))
    if not (
        same(text, item.value) or (house and holds(text, house[0]) and holds(text, item.meta.get("city", "")))
    ):
        return None
    area = ", ".join(filter(None, (item.meta.get(key, "").strip() for key in keys)))
    return None if holds(area, _street(item)) or holds(area, text) else area


def _town(text: str, item: SavedItem | None) -> str | None:
    town = town_of(text)
    return None if town and item and holds(town, _street(item)) else town


# The town in an address whose parts are set off by commas or line breaks.

_POSTCODE = re.compile(
    r"""\b(?: [A-Z]{1,2}\d[A-Z\d]?\ ?\d[A-Z]{2}      # United Kingdom
            | [A-Z]\d[A-Z]\ ?\d[A-Z]\d               # Canada
            | \d{4}\ ?[A-Z]{2}(?=\ \w)               # Netherlands
            | (?:[A-Z]{1,2}-)?\d{4,6}(?:-\d{3,4})?
          )\b""",
    re.VERBOSE,
)


def town_of(address: str) -> str | None:
    """The town that follows the street in an address. None with no street, since any part might be one."""
    parts = [part.strip() for part in re.split(r"[,\r\n]", address) if part.strip()]
    street = next((index for index, part in enumerate(parts) if _is_street(part)), None)
    if street is None:
        return None
    town: list[str] = []
    for part in parts[street + 1 :]:
        name = " ".join(_POSTCODE.sub(" ", part).split())
        if _names_a_street(name) or _is_unit(name) or any(map(str.isdigit, name)):
            town.clear()
        elif len(name) > 1:
            town.append(name)
    # A building or an estate may come first; the town and its region come last.
    has_country = len(town) > 2 and len(town[-2]) <= 3 and town[-2].isupper()
    return ", ".join(town[-3:-1] if has_country else town[-2:]) or None


_COUNTRY_BY_POSTCODE = {
    "US": re.compile(r"\b[A-Z]{2},? \d{5}(-\d{4})?\Z"),
    "GB": re.compile(r"\b[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}\Z"),
    "CA": re.compile(r"\b[A-Z]\d[A-Z] ?\d[A-Z]\d\Z"),
}


def country_of(address: str) -> str | None:
    """The code of the country that an address ends with, by its name or the form of its postcode."""
    last = "".join(words(re.split(r"[,\r\n]", address := address.strip())[-1]))
    named = (code for code in table("countries") if last in listed("countries", code))
    coded = (code for code, postcode in _COUNTRY_BY_POSTCODE.items() if postcode.search(address))
    return next(named, None) or next(coded, None)


def _is_street(part: str) -> bool:
    named = any(word.isalpha() and len(word) > 2 for word in words(part))
    return _names_a_street(part) or (named and any(map(str.isdigit, part)) and not _is_unit(part))


def _names_a_street(part: str) -> bool:
    said = [word for word in words(part) if word.isalpha()]
    if not said or part.endswith(" CT"):  # Connecticut, not a court
        return False
    if said[-1].endswith(tuple(table("streets")["endings"].split())):
        return True
    return len(said) > 1 and (said[-1] in listed("streets", "last") or said[0] in listed("streets", "first"))


def _is_unit(part: str) -> bool:
    return part.lower().startswith(("#", "c/o")) or not listed("streets", "units").isdisjoint(words(part))
