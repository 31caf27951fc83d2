"""Reads what a message asks for, by its words: no model is involved."""

import re
from dataclasses import dataclass
from datetime import date

from sayso.upstreams.builtin.places import STATES

_ERRANDS = {
    "deletion": (
        r"\b(delete|erase|deletion|forget)\b.*\b(data|me|details|information"
        r"|request)\b|deletion request"
    ),
    "report": (
        r"who (knows|has|got)|\b(privacy|sharing) report|footprint"
        r"|\bwhat\b.*\b(shared?|know about me)\b"
    ),
    "outdoor": r"\b(weather|forecast|hik(e|es|ing)|air quality|the air|aqi|smog|smoke|(rain|snow)(y|ing)?"
    r"|outdoors?|outside|picnic|camping|jog(ging)?|(a|to) (run|walk)|go running|cycling|bike ride|temperature"
    r"|umbrella|storms?|alerts?|how (hot|cold|warm|windy))\b",
    "quakes": r"quakes?\b|\b(seismic|tremors?)\b",
    "disasters": r"\b(disasters?|fema|emergenc(y|ies))\b",
    "label": r"\b(side effects?|interactions?|drug label|label (for|of)|warnings? (for|on|of) my med\w*)\b",
    "recalls": r"\brecall(s|ed)?\b|\b(decode|check) (my |the |this )?vin\b",
    "dinner": r"(?<!from )(?<!after )(?<!from the )(?<!to the )"
    r"\b(dinner|lunch|brunch|restaurants?|a table|table for|reservation|(place|where|somewhere) to eat"
    r"|(vegetarian|vegan|thai|italian|pizza|japanese|sushi|mexican|taco) (place|spot|meal))\b",
    "ride": r"(?<!bike )\b(ride|taxi|cab|uber|lyft|(take|drive|get) me (home|to))\b",
    "refill": r"\b(refill\w*|(reorder|renew) my)\b(?!.*\binsurance)",
    "insurance": r"\binsur(ance|e|er)\b",
    "fetch": r"\bhttps?://\S",
}
_SAFETY = r"\bsafe(ty)?\b"
_TOPIC = (
    r"(?:(?:what|who)(?: is|'s| are| was| were)|tell me about|look up"
    r"|explain|define|wiki(?:pedia)?(?: for| on|:)?)"
    r"\s+(?:an? |the )?(.+?)(?: (?:known|famous) for)?(?: on wikipedia)?[?.!\s]*$"
)
_ENCYCLOPEDIC = r"\bwiki(pedia)?\b|^what(?: is|'s) an? (?!good)"
_CLAUSE_END = r"[;?!\n]|(?<!\bSt)(?<!\bMt)(?<!\bFt)\.(?:\s|$)|,?\s(?:and|then|but|also)\s"
_REFUSAL = r"\s*(please )?(don'?t|do not|never|no need|cancel)\b"

_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_NUMBER = rf"(\d{{1,3}}|{'|'.join(_NUMBERS)})"
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = (
    r"\b(?:(?:on|for|this|next|over|at|the)\s+)*(today|tonight|tomorrow"
    rf"|weekend|week|{'|'.join(_WEEKDAYS)})\b"
)
_TIME = (
    r"\b(?:(?:at|for|by|around)\s+)?(?:(\d{1,2})(?:[:.](\d\d))?\s*([ap])\.?m\b|(\d{1,2}):(\d\d)\b|(noon|midnight)\b)"
    rf"|\b(?:at|around)\s+{_NUMBER}(?: o'clock)?(?=\s*(?:$|[,.?!]|(?:for|in"
    r"|on|near|to|from|with|and|t\w+)\b))"
)
_PARTY = (
    rf"\b(?:for|party of)\s+{_NUMBER}\b(?: people| guests)?|\b{_NUMBER} (?:people|persons|guests|of us)\b"
)
_SPAN = (
    rf"\b(?:(?:in|over|for|during)\s+)?(?:the\s+)?(?:last|past)\s+(?:{_NUMBER}\s+)?(day|week|month|year)s?\b"
)
_RADIUS = r"\bwithin\s+(\d{1,5})\s*(km|kilomet\w+|mi|miles?)\b"
_MAGNITUDE = r"\b(?:(?:above|over|of)\s+)?(?:magnitude|above|over)\s+(\d(?:\.\d)?)\b"

_PLACE_ENDS = (
    "with|without|given|because|since|if|so|for|from|to|in|at|near|around|on|by|is|are|be|was|safe|ok|okay|good"
    "|please|now|right|lately|recently|like|that|which|when|while|considering|morning|afternoon|evening|as|or"
)
_NAME = rf"(?!(?:{_PLACE_ENDS})\b)[\w'’.&-]+"
_PLACE = (
    rf"({_NAME}(?: {_NAME}){{0,6}}(?:, (?:(?-i:[A-Z])\w+(?: (?-i:[A-Z])\w+)?|{'|'.join(STATES.values())}))?)"
)
_NO_PLACE = (
    r"(my|me|us|our|a|an|any|some|it|i|you|go|going|rain|snow|be|know|get|do|take|check"
    r"|see|eat|book|hike|hiking|run|jog|walk"
    r"|bring|worry|breathe|exercise|expect|trip|home|here|there|outside"
    r"|outdoors|general|effect|force|dinner|lunch"
    r"|weather|air|alerts?|\w*quakes?|disasters?|fema|aqi|the (area|weather"
    r"|forecast|air|morning|evening|day))\b"
)
_WEAK_LEADS = r"(?:weather|forecast|quality|alerts?|check|quakes|disasters) for|(?:trip|going) to|hike|hiking"
_OPENERS = r"^(Is|Are|Will|Does|Was|Check|Show|Get|Book|Reserve|The|Current|Local|Recent|Good|Bad|Severe)\b ?"
_CUISINES = (
    r"\b(vegetarian|vegan|thai|asian|italian|pizza|japanese|sushi|seafood|mexican|tacos|indian|chinese|french"
    r"|korean|greek|vietnamese|ethiopian|spanish|steak)\b"
)
_FOOD = r"(?!(?:an?|my|the|no|food|severe|has|have|with|and|or|i|we|please|book|get|for|at|in|on|so)\b)[a-z]+"
_FOODS = rf"(?:tree )?{_FOOD}(?:(?:,? and|,? or|,) (?:tree )?{_FOOD}(?= *(?:$|[,.;!?]|and\b|or\b)))*"
_ALLERGENS = (
    rf"\b(?:allergic|allergy|allergies|intolerant) to ({_FOODS})"
    rf"|\b((?:tree )?{_FOOD}(?: and {_FOOD})?)[ -](?:allerg(?:y|ies)\b(?! to)|intoleran(?:ce|t)\b(?! to))"
    rf"|\b({_FOOD})-free\b"
)


def _find(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(pattern, text, re.IGNORECASE)


def _number(text: str) -> int:
    return int(text) if text.isdecimal() else _NUMBERS.index(text.lower()) + 1


@dataclass(frozen=True)
class Intent:
    """One errand that a message asks for, with the details that its words give."""

    errand: str
    clause: str
    """The part of the message that names the errand. Its details come first."""
    message: str

    def has(self, pattern: str) -> re.Match[str] | None:
        return _find(pattern, self.clause) or _find(pattern, self.message)

    @property
    def topic(self) -> str | None:
        return found[1] if (found := _find(_TOPIC, self.message)) else None

    @property
    def cuisine(self) -> str | None:
        return found[1].lower() if (found := self.has(_CUISINES)) else None

    @property
    def allergens(self) -> list[str]:
        """The foods that the message says to keep out."""
        lists = ("".join(found) for found in re.findall(_ALLERGENS, self.message.lower()))
        return list(dict.fromkeys(food for said in lists for food in re.split(",? and |,? or |, ", said)))

    @property
    def party(self) -> int | None:
        companions = rf"\b(?:me and|with) {_NUMBER} (?:friends?|others?|guests?|colleagues?)"
        if others := _find(companions, self.message):
            return _number(others[1]) + 1
        found = _find(_PARTY, re.sub(_TIME, ",", self.message, flags=re.IGNORECASE))
        return _number(found[1] or found[2]) if found else None

    @property
    def day(self) -> str | None:
        return found[1].lower() if (found := self.has(_DAY)) else None

    @property
    def time(self) -> str | None:
        """The time of day, on a 12-hour clock. An hour alone is taken as afternoon or evening."""
        if not (found := self.has(_TIME)):
            return None
        if found[6]:
            return "12:00 PM" if found[6].lower() == "noon" else "12:00 AM"
        written = found[1] or found[4] or found[7]
        hour, minute = _number(written), found[2] or found[5] or "00"
        if hour > 23 or int(minute) > 59:
            return found[0]
        early = written.startswith("0") or (hour < 12 and self.has(r"\b(morning|brunch)\b"))
        half = found[3].upper() if found[3] and hour <= 12 else "A" if early else "P"
        return f"{hour % 12 or 12}:{minute} {half}M"

    def when(self, usual: str) -> str:
        day = self.day and (self.day.title() if self.day in _WEEKDAYS else self.day)
        return " ".join(filter(None, (day, self.time or usual)))

    def dates(self, offered: list[str]) -> list[str]:
        """Those of a forecast's dates that are meant. Its first is today, at that place."""
        if self.day in ("weekend", *_WEEKDAYS):
            wanted = _WEEKDAYS[5:] if self.day == "weekend" else (self.day,)
            found = [day for day in offered if _WEEKDAYS[date.fromisoformat(day).weekday()] in wanted]
            return found[:1] if found[:1] == offered[:1] and found[1:] == offered[6:] != [] else found
        spans = {"today": offered[:1], "tonight": offered[:1], "tomorrow": offered[1:2], "week": offered}
        return spans.get(self.day or "", offered[:3])

    @property
    def quake_filter(self) -> dict[str, float]:
        found: dict[str, float] = {}
        if span := self.has(_SPAN):
            days = {"day": 1, "week": 7, "month": 30, "year": 365}[span[2].lower()]
            found["days"] = days * _number(span[1] or "1")
        if radius := self.has(_RADIUS):
            found["radius_km"] = round(int(radius[1]) * (1 if radius[2].lower().startswith("k") else 1.609))
        if magnitude := self.has(_MAGNITUDE):
            found["min_magnitude"] = float(magnitude[1])
        return found

    @property
    def place(self) -> str | None:
        """The place that the errand is about, or None for home."""
        if point := self.has(r"-?\d{1,2}\.\d+\s*,\s*-?\d{1,3}\.\d+"):
            return point[0]
        # Another clause's place counts unless that clause is a ride or a booking of its own.
        others = [c for c in re.split(_CLAUSE_END, self.message) if not _find(_ERRANDS["ride"], c)]
        for text in (self.clause, *(c for c in others if not _find(_ERRANDS["dinner"], c))):
            if _find(r"\b(near|around) (me|here|(my )?home)\b|\bnearby\b|\bat home\b", text):
                return None
            found = place_after("in|near|around|at|of", text)
            if self.errand != "dinner":  # where another name is more likely a guest's
                found = found or place_after(_WEAK_LEADS, text) or _proper_name(text)
            if found:
                return found
        return None


def place_after(lead: str, text: str, *, anything: bool = False) -> str | None:
    """The name after one of the words in `lead`. With `anything`, "home" and "my office" count too."""
    for found in re.finditer(rf"\b(?:{lead}) (?={_PLACE})", _without_figures(text), re.IGNORECASE):
        name = found[1].rstrip(".")
        if not _find(r"^(get|go|take|be)\b" if anything else f"^{_NO_PLACE}", name):
            return name if anything else re.sub(r"^the (?=.)", "", name)
    return None


def _without_figures(text: str) -> str:
    for pattern in (_SPAN, _RADIUS, _MAGNITUDE, _TIME, _PARTY, _DAY):
        text = re.sub(pattern, "|", text, flags=re.IGNORECASE)
    return " ".join(text.split())


def _proper_name(text: str) -> str | None:
    """A capitalised name, as in "a Yosemite hike". At a sentence's start, the errand's word must follow."""
    text = _without_figures(re.sub(_CUISINES, "", text, flags=re.IGNORECASE))
    text = re.sub(r"\b(with|have|my)( [\w']+)+", "|", text)  # companions and ailments
    for found in re.finditer(r"(?:(?:Mt|St|Ft)\. )?[A-Z][a-z]+(?: [A-Z][a-z]+)*", text):
        name = re.sub(_OPENERS, "", found[0])
        is_plain = found.start() or name != found[0] or _find("^ (weather|forecast)", text[found.end() :])
        if name and is_plain and not _find(f"^{_NO_PLACE}", name):
            return name
    return None


def intents_in(message: str) -> list[Intent]:
    clauses = [c for c in re.split(_CLAUSE_END, message) if c.strip() and not re.match(_REFUSAL, c, re.I)]
    found = {
        errand: Intent(errand, clause, message)
        for errand, pattern in _ERRANDS.items()
        for clause in reversed(clauses)
        if _find(pattern, clause)
    }
    # These are about the others' companies, so "forget my dinner booking" must not make one.
    for errand in ("deletion", "report"):
        if errand in found:
            return [found[errand]]
    look_up = Intent("wiki", message, message)
    if "fetch" in found:
        return [found["fetch"]]
    if look_up.topic and _find(_ENCYCLOPEDIC, message):
        return [look_up]
    if _find(_SAFETY, message) and (not found or _find(r"\bsafety (check|report|brief\w*)", message)):
        if _find(r"\b(car|vehicle|meds|medications?|medicines?|food)\b", message):
            return [Intent("recalls", message, message)]
        found = {one: Intent(one, message, message) for one in ("outdoor", "quakes", "disasters")} | found
    return list(found.values()) or ([look_up] if look_up.topic else [])
