"""An allergy as what to leave out of a meal, and a prescription as its drug.

A word that is not understood may be a second allergen or a second drug. Dropping it could hurt someone,
so it gives None.
"""

import re

from sayso.mask.minimizers.words import holds, listed, same, table, words
from sayso.terms import SavedItem


def dietary_need(text: str, item: SavedItem | None) -> str | None:
    foods, rest = _foods(text)
    if item and (dietary := item.meta.get("dietary", "").strip()):
        saved = _foods(item.value)[0]
        if same(text, item.value) or (saved and set(saved) == set(foods)):
            return dietary
    if not foods or not listed("allergies", "fillers").issuperset(rest):
        return None
    return ", ".join(f"{food}-free" for food in foods) + " meal"


def _foods(text: str) -> tuple[list[str], list[str]]:
    """The allergens that a text names, and its other words."""
    names = {name: food for food, spellings in table("foods").items() for name in spellings.split()}
    foods, rest, said = [], [], words(text)
    while said:
        size = 2 if "-".join(said[:2]) in names else 1
        name, said = "-".join(said[:size]), said[size:]
        if name in names:
            foods.append(names[name])
        else:
            rest.append(name)
    return list(dict.fromkeys(foods)), rest


def generic_name(text: str, item: SavedItem | None) -> str | None:
    brand = words(item.meta.get("brand", "")) if item else []
    saved = _saved_generic(item, brand) if item else []
    drugs: list[str] = []
    previous = ""
    # "for asthma" gives the reason, which is dropped with the dose.
    for word in words(re.sub(r"(?i)\bfor \w+", " ", text)):
        if word in table("brands"):
            drugs.append(table("brands")[word])
        elif word in brand and saved:
            drugs.append(" ".join(saved))
        elif drugs and previous == "insulin" and word in listed("drugs", "insulins"):
            drugs[-1] += f" {word}"
        elif word in saved:
            drugs.append(" ".join(saved) if holds(text, " ".join(saved)) else word)
        elif _is_generic(word):
            drugs.append(word)
        elif not _is_dosing(word):
            return None
        previous = word
    return ", ".join(dict.fromkeys(drugs))


def _saved_generic(item: SavedItem, brand: list[str]) -> list[str]:
    """The generic name that the owner saved, in a keyword or beside the brand in the value."""
    candidates = [
        [word for word in words(text) if not (word in brand or word in table("brands") or _is_dosing(word))]
        for text in (*item.keywords, item.value)
    ]
    known = [word for said in candidates for word in said if _is_generic(word)]
    if known:
        return known[:1] if len(set(known)) == 1 else []
    return next(filter(None, candidates[:-1]), [])


def _is_generic(word: str) -> bool:
    has_stem = len(word) > 6 and word.endswith(tuple(listed("drugs", "stems")))
    return word in listed("drugs", "generics") or word in table("brands").values() or has_stem


def _is_dosing(word: str) -> bool:
    return word.isdecimal() or word in listed("drugs", "dosing")


# A dietary need is a phrase of its own, so the words that called it an allergy go with the value.

_REACH = 80
_DEGREE = r"(?:(?:an?|very|highly|severe(?:ly)?|serious(?:ly)?|mild(?:ly)?|life-threatening|food) )*"
_BEFORE = re.compile(
    r"(?:(?P<nobody>\b(?:I|we|he|she|they)(?:['’](?:m|re|s)| am| are| is| has| have) )"
    r"|(?P<somebody> (?:is|are|has|have) )|\b)"
    rf"{_DEGREE}(?:(?:allergic|allerg(?:y|ies)|intoleran(?:t|ce)|sensitive)(?: to |: ?)"
    r"|no |without |avoids? )?\Z",
    re.IGNORECASE,
)
_AFTER = re.compile(r"[ -](?:allerg(?:y|ies|ic)|intoleran(?:t|ce)|free(?: meal)?)\b", re.IGNORECASE)
_MORE = re.compile(r"(?P<joint>,? (?:and|or|&) |, )(?P<words>[^\W\d]+(?: [^\W\d]+)?)", re.IGNORECASE)


def need_in_sentence(before: str, need: str, after: str) -> tuple[int, str, int]:
    """How many characters before and after the allergy go too, and between them what stands for it all."""
    lead, trail = _BEFORE.search(before, max(0, len(before) - _REACH)), _AFTER.match(after)
    back, on = len(lead[0]) if lead else 0, trail.end() if trail else 0
    # In "allergic to peanuts and kiwi", the rest of the list must still read as a warning.
    if back and not trail and (more := _MORE.match(after)):
        is_one_word = " " not in more["words"] and more["joint"] != ", "
        if is_one_word or _foods(more["words"])[0]:
            need, on = f"{need}; no ", more.end("joint")
    return back, f": {need}" if lead and lead["somebody"] else need, on
