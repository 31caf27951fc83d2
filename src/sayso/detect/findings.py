"""Findings, and how overlapping ones are settled."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from sayso.terms import HARD_LINE_TYPES


@dataclass(frozen=True, slots=True)
class Finding:
    """A private value at `text[start:end]`."""

    type: str
    start: int
    end: int
    kind: str
    detector: str
    item: str | None = None
    # Set only where the span is written with escapes: the value with those undone.
    value: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class CustomType:
    """A policy's own data type, found by an RE2 pattern, by key names, or by both."""

    name: str
    kind: str
    pattern: str | None = None
    keys: tuple[str, ...] = ()


_KINDS = {
    "identity.name": "NAME",
    "identity.dob": "DOB",
    "identity.gov_id": "GOV_ID",
    "identity.employment": "EMPLOYER",
    "contact.email": "EMAIL",
    "contact.phone": "PHONE",
    "location.precise": "ADDRESS",
    "location.coarse": "LOCATION",
    "health.condition": "HEALTH",
    "health.medication": "HEALTH",
    "health.allergy": "HEALTH",
    "health.mental": "HEALTH",
    "inferred.health": "HEALTH",
    "financial.card": "CARD",
    "financial.account": "ACCOUNT",
    "vehicle.vin": "VIN",
    "network.ip": "IP",
    "secret.credential": "SECRET",
}
_DETECTORS = ("saved", "geo", "pattern", "key", "lexicon")
# These are not masked by default, so they must never displace a finding that is.
_UNMASKED = ("inferred.health", "network.ip")


def kind_of(data_type: str) -> str:
    """The label that tokens of this data type show by default."""
    if data_type in _KINDS:
        return _KINDS[data_type]
    label = re.sub("[^A-Z]+", "_", data_type.rpartition(".")[2].upper()).strip("_")[:32]
    return label if len(label) >= 2 else "PRIVATE"


def settle(findings: Iterable[Finding]) -> list[Finding]:
    """Sort findings and remove overlaps, leaving every found character covered."""
    masked: list[Finding] = []
    unmasked: list[Finding] = []
    for finding in sorted(findings, key=_order):
        weak = finding.type in _UNMASKED and finding.item is None
        _append(unmasked if weak else masked, finding)
    if not unmasked:
        return masked
    free, index = [], 0
    for finding in unmasked:
        while index < len(masked) and masked[index].end <= finding.start:
            index += 1
        if index == len(masked) or finding.end <= masked[index].start:
            free.append(finding)
    return sorted(masked + free, key=_order)


def _order(finding: Finding) -> tuple[int, int, bool, bool, int]:
    # On the same span a saved item comes first, then a credential: a password may look like anything.
    return (
        finding.start,
        -finding.end,
        finding.item is None,
        finding.type != "secret.credential",
        _DETECTORS.index(finding.detector),
    )


def _append(settled: list[Finding], finding: Finding) -> None:
    if not settled or settled[-1].end <= finding.start:
        settled.append(finding)
        return
    last = settled[-1]
    # One finding now stands for both. It takes a hard-line type from either, or that line could be crossed.
    stricter = finding.type in HARD_LINE_TYPES and last.type not in HARD_LINE_TYPES
    label = finding if stricter and (last.item is None or finding.item is not None) else last
    if finding.end > last.end:
        settled[-1] = replace(label, start=last.start, end=finding.end, value=None)
    elif label is finding:
        settled[-1] = replace(label, start=last.start, end=last.end, value=last.value)
