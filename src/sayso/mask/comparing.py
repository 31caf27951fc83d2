"""Searches, orders and describes people's details, whatever their spelling."""

import re
from collections import Counter
from collections.abc import Collection
from datetime import date

from sayso.mask.minimizers import age_on, birth_dates, initials, name_parts
from sayso.mask.minimizers.places import country_of, town_of
from sayso.mask.minimizers.words import listed, words
from sayso.mask.values import Value

NAME, EMAIL, PHONE = "identity.name", "contact.email", "contact.phone"
ADDRESS, BIRTH = "location.precise", "identity.dob"
TYPES = (NAME, EMAIL, PHONE, ADDRESS, BIRTH)
_SUFFIX = re.compile(r"(?i)\b(?:jr|sr|ii|iii|iv)\b")
FORMS = ("domain", "age", "town", "country", "initial")
# Unicode does not split these into a letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "ħ": "h", "æ": "ae", "œ": "oe"}
)


def folded(text: str) -> str:
    """A text without case, accents or punctuation."""
    return " ".join(words(text)).translate(_PLAIN_LETTERS)


def normal(value: Value) -> str:
    """A form that two spellings of one value share."""
    if value.type == EMAIL:
        return value.plain.strip().casefold()
    return _phone(value.plain)[1] if value.type == PHONE else folded(value.plain)


def search_key(text: str) -> str:
    """A form that two texts share only if `contains` treats them alike."""
    return f"{folded(text)}|{_digits(text)}|{_phone(text)[1]}|{any(map(str.isalpha, text))}"


def contains(value: Value, text: str) -> bool:
    if value.type == PHONE and not any(map(str.isalpha, text)):
        return _digits(text) in _digits(value.plain) or _phone(text)[1] == normal(value)
    spellings = [value.plain, " ".join(name_parts(value.plain))] if value.type == NAME else [value.plain]
    return any(folded(text) in folded(spelling) for spelling in spellings)


def sort_keys(values: Collection[Value], today: date) -> dict[Value, tuple[str, ...]]:
    """Give each value a key that orders it, and that equal values share."""
    dates = {value: _births(value, today) for value in values if value.type == BIRTH}
    # A column has one order of day and month, which its dates such as 27/12 give away.
    leads = Counter(_day_leads(value, born[0]) for value, born in dates.items() if len(born) == 1)

    def key(value: Value) -> list[str]:
        if born := dates.get(value):
            day_first = (one for one in born if leads[True] > leads[False] and _day_leads(value, one))
            return [next(day_first, born[0]).isoformat()]
        if value.type == NAME and (parts := name_parts(value.plain)):
            given = [part for part in parts[:-1] if part.lower() not in listed("names", "particles")]
            return [folded(part) for part in (parts[-1], *given, "", *parts, *_SUFFIX.findall(value.plain))]
        # Padded, so that number 7 of a street comes before number 12.
        return [
            re.sub(r"\d+", lambda run: run[0].zfill(8), normal(value))
            if value.type == ADDRESS
            else normal(value)
        ]

    return {value: (value.type, *key(value)) for value in values}


def fact(value: Value, form: str, today: date) -> str | int | None:
    """One of `FORMS` for a value. None if it has none. An age that is in doubt is a range."""
    text = value.plain.strip()
    if (form, value.type) == ("domain", EMAIL):
        return text.rpartition("@")[2].lower() if "@" in text else None
    if (form, value.type) == ("age", BIRTH):
        ages = sorted({age_on(today, born) or 0 for born in _births(value, today)})
        return f"{ages[0]}-{ages[-1]}" if len(ages) > 1 else next(iter(ages), None)
    if (form, value.type) == ("country", PHONE):
        return _phone(text)[0]
    if value.type == ADDRESS and form in ("town", "country"):
        return town_of(text) if form == "town" else country_of(text)
    return initials(text, None) if (form, value.type) == ("initial", NAME) else None


def _births(value: Value, today: date) -> list[date]:
    return [
        born for born in dict.fromkeys(birth_dates(value.plain, today)) if age_on(today, born) is not None
    ]


def _day_leads(value: Value, born: date) -> bool | None:
    """Whether a date's text begins with this day, or with its month. None if that tells nothing."""
    first = words(value.plain)[0].lstrip("0")
    return None if born.day == born.month else {str(born.day): True, str(born.month): False}.get(first)


def _digits(text: str) -> str:
    return "".join(str(int(character)) for character in text if character.isdecimal())


def _phone(text: str) -> tuple[str | None, str]:
    """A number's country, if it states one, and its digits without a country code or trunk prefix."""
    import phonenumbers

    try:
        number = phonenumbers.parse(re.sub(r"\A\s*00", "+", text))
    except phonenumbers.NumberParseException:
        digits = _digits(text)
        return None, digits[1:] if len(digits) == 11 and digits[0] == "1" else digits.lstrip("0")
    country = phonenumbers.region_code_for_number(number) or phonenumbers.region_code_for_country_code(
        number.country_code or 0
    )
    return country, f"{number.national_number}{number.extension or ''}"
