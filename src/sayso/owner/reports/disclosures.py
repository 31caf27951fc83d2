"""Reads one ledger entry for who got what. The footprint, receipts and letters all rest on this."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from sayso.policy import bundled
from sayso.policy.policy import Policy
from sayso.policy.rules import MODEL
from sayso.terms import JsonObject, Tier, label_of

EXACT = "exact"
_SAY_NOTHING = ("token", "redact")


class Exposure(StrEnum):
    """What a recipient knows of a value, from the most to the least."""

    EXACT = "exact"
    APPROX = "approx"
    PROTECTED = "protected"


class Receiver(NamedTuple):
    id: str
    kind: str
    """`upstream`, `host`, `addressee` or `model`."""
    tier: str | None
    """None where a call was refused before it was judged."""


class Disclosed(NamedTuple):
    recipient: str
    type: str
    item: str | None
    state: Exposure
    form: str
    """`exact`, a minimizer's name, `withheld`, `blocked` or `token`."""
    values: int = 1
    why: str | None = None


def parties(entry: JsonObject) -> list[Receiver]:
    """Whom an entry's values were meant for: the upstream or the model first."""
    if entry["kind"] == "mask" or (entry.get("model") and entry["kind"] != "call"):
        return [Receiver(entry.get("model") or MODEL.id, "model", Tier.LLM.value)]
    if entry["kind"] != "call" or not entry.get("recipient"):
        return []
    upstream = Receiver(entry["recipient"], "upstream", entry.get("server_tier") or entry.get("tier"))
    return [upstream, *(Receiver(p["id"], p["kind"], p["tier"]) for p in entry.get("parties", ()))]


def disclosures(entry: JsonObject) -> list[Disclosed]:
    """A call counts from the moment it is cleared, so one whose outcome is unknown counts as sent."""
    if not (everyone := parties(entry)):
        return []
    if entry["kind"] == "mask":
        ways = (
            ("shown", Exposure.EXACT, EXACT, "a rule allows it"),
            ("values", Exposure.PROTECTED, "token", None),
        )
        return [
            Disclosed(everyone[0].id, group["type"], group.get("item"), state, form, group["count"], why)
            for key, state, form, why in ways
            for group in entry.get(key, ())
            if _is_private(group)
        ]
    return [
        Disclosed(party.id, field["type"], field.get("item"), *_fate(field), why=_why(field, entry))
        for field in entry.get("fields", ())
        if _is_private(field)
        for party in everyone
        if _reaches(field, party)
    ]


def _is_private(values: JsonObject) -> bool:
    return not values["type"].startswith("text.")


def _reaches(field: JsonObject, party: Receiver) -> bool:
    if party.kind == "upstream":
        return True
    if "addressee" in field:  # those on a mail see each other, blind copies apart
        return field["addressee"] != party.id and "bcc" not in field.get("path", "").lower()
    return party.kind == "host" or not field.get("in_url")


def _fate(field: JsonObject) -> tuple[Exposure, str]:
    if field["action"] in ("shared", "restored"):
        return Exposure.EXACT, EXACT
    if field["action"] != "minimized":
        return Exposure.PROTECTED, field["action"]
    form = field.get("form", "minimized")
    return Exposure.PROTECTED if form in _SAY_NOTHING else Exposure.APPROX, form


def _why(field: JsonObject, entry: JsonObject) -> str | None:
    if entry["verdict"] == "blocked":
        return f"the call was refused: {entry.get('reason')}"
    why: str | None = field.get("why") or (field.get("rule") and f"rule {field['rule']}")
    return f"{why}; you answered {entry['answer']}" if why and field.get("asked") else why


# Adds ledger entries up into what each recipient holds.

CITED = 10
"""How many of the latest entries are kept with each item."""
COUNTS = ("calls", "blocked", "shared", "minimized", "withheld", "tokenized", "asked", "threats")
_DISTANCE = {None: -1} | {tier.value: place for place, tier in enumerate(Tier)}
_COUNTED_AS = {Exposure.EXACT: "shared", Exposure.APPROX: "minimized", Exposure.PROTECTED: "withheld"}


class Holdings:
    """`rows` are by recipient, and are JSON, so that a later tally can go on from them."""

    def __init__(self, rows: dict[str, JsonObject] | None = None) -> None:
        self.rows = rows or {}
        self.counts: Counter[str] = Counter()

    def add(self, entry: JsonObject, disclosed: Iterable[Disclosed]) -> None:
        kind, everyone = entry["kind"], parties(entry)
        if kind == "request":
            self.counts["asked"] += 1
        elif kind == "quarantine":
            self.counts["threats"] += entry["count"]
            if source := entry.get("recipient"):
                self._row(Receiver(source, "upstream", None), entry)["threats"] += entry["count"]
        elif kind == "call":
            if entry["verdict"] == "blocked":
                self.counts[f"blocked {entry.get('reason')}"] += 1
            self.counts["calls"] += 1
            self.counts["blocked"] += entry["verdict"] == "blocked"
        self.counts["tokens_saved"] += entry.get("tokens_saved", 0)
        for party in everyone:
            self._meet(party, entry)
        for one in disclosed:
            self._hold(one, entry)
            if one.recipient == everyone[0].id:  # a field counts once, however many got it
                masked = kind == "mask" and one.state is Exposure.PROTECTED
                self.counts["tokenized" if masked else _COUNTED_AS[one.state]] += one.values

    def _row(self, party: Receiver, entry: JsonObject) -> JsonObject:
        if party.id not in self.rows:
            counts = {"calls": 0, "blocked": 0, "threats": 0}
            self.rows[party.id] = {"kind": party.kind, "tier": None, **counts, "tools": {}, "items": {}}
        row = self.rows[party.id]
        row["last_at"] = entry["time"]
        if _DISTANCE[party.tier] > _DISTANCE[row["tier"]] or row["tier"] == Tier.UNKNOWN:
            row["tier"] = party.tier or row["tier"]
        return row

    def _meet(self, party: Receiver, entry: JsonObject) -> None:
        row = self._row(party, entry)
        if entry["kind"] == "mask" and entry.get("model"):  # its request has an entry of its own
            return
        blocked = entry.get("verdict") == "blocked"
        row["blocked" if blocked else "calls"] += 1
        if party.kind != "model" and (tool := entry.get("tool")):
            row["tools"][tool] = row["tools"].get(tool, 0) + (not blocked)

    def _hold(self, one: Disclosed, entry: JsonObject) -> None:
        items, key = self.rows[one.recipient]["items"], f"{one.type} {one.item or ''} {one.form}"
        if key not in items:
            what = {"type": one.type, "item": one.item, "state": one.state.value, "form": one.form}
            items[key] = {**what, "count": 0, "consented": True, "first_at": entry["time"], "entries": []}
        item = items[key]
        item["count"] += one.values
        item["consented"] &= entry.get("verdict") == "consented"
        item["last_at"] = entry["time"]
        if item["entries"][-1:] != [entry["seq"]]:
            item["entries"] = [*item["entries"][1 - CITED :], entry["seq"]]


# What to call recipients and data in a report.

GROUPS = ("Identity", "Contact", "Location", "Health", "Money", "Vehicle", "Other")
_GROUP_OF = {group.lower(): group for group in GROUPS} | {"financial": "Money", "inferred": "Health"}
_HINT = len("fp:") + 8


def group_of(data_type: str) -> str:
    return _GROUP_OF.get(data_type.partition(".")[0], "Other")


def label(data_type: str, item: str | None) -> str:
    return f"{label_of(data_type)} ({item})" if item else label_of(data_type)


def is_fingerprint(recipient: str) -> bool:
    return recipient.startswith("fp:")


def described(recipient: str, kind: str, policy: Policy | None) -> JsonObject:
    """An addressee is private, so it goes by the start of its fingerprint."""
    stated = [*policy.file.upstreams, *policy.recipients.values()] if policy else []
    stated += bundled.profiles()["assistant"].recipients  # `sayso chat` calls them under any policy
    if party := next((party for party in stated if party.id == recipient), None):
        return {"name": party.name or party.id, "simulated": party.simulated, "retention": party.retention}
    name = f"{kind} {recipient[:_HINT]}" if is_fingerprint(recipient) else recipient
    return {"name": MODEL.name if recipient == MODEL.id else name, "simulated": False, "retention": None}
