"""Reads what a payment or a booking costs, so that a request can say it and a grant can limit it."""

import re
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from sayso.mask.walk import Leaf
from sayso.policy.definitions import words_of

_AMOUNTS = frozenset({"amount", "total", "subtotal", "price", "sum", "cost", "value", "cents", "fee", "tip"})
_QUANTITIES = frozenset({"quantity", "qty", "count", "units", "nights"})
_CURRENCIES = frozenset({"currency", "ccy"})
# These differ from one payment to the next, and change neither its cost nor who gets it.
_REMARKS = frozenset(
    {"note", "notes", "memo", "subject", "description", "reference", "message", "date", "reason"}
)
_MONEY = re.compile(
    r"(?P<before>[A-Za-z]{3}|[$€£¥₹])? ?(?P<number>(?:\d{1,3}(?:,\d{3}){1,4}|\d{1,15})(?:\.\d{1,2})?)"
    r" ?(?P<after>[A-Za-z]{3}|[$€£¥₹])?"
)


class Amount(NamedTuple):
    """A sum of money, in whatever unit its tool takes. 0 means that the call states none."""

    value: float
    currency: str | None
    terms: str
    """A keyed hash of the call's other arguments, such as an account, an asset or `recurring`."""

    def __str__(self) -> str:
        return f"{self.value:,.2f} {self.currency or ''}".replace(".00 ", " ").strip()


def amount_in(
    leaves: Sequence[Leaf], addressed: Container[int], digest: Callable[[str], str]
) -> Amount | None:
    """Read a call's amount. None if it could be misread, as where the call has several."""
    amounts, quantities, currencies, terms = list[float](), list[float](), set[str](), []
    for place, leaf in enumerate(leaves):
        words = {*words_of(leaf.key or "")}
        if leaf.is_key or place in addressed or words & _REMARKS:
            continue
        if words & _CURRENCIES:
            currencies.add(leaf.text.upper()[:10])
        elif words & (_AMOUNTS | _QUANTITIES) and "id" not in words:
            if not (match := _MONEY.fullmatch(leaf.text)):
                return None
            number = float(match["number"].replace(",", "")) / (100 if "cents" in words else 1)
            (amounts if words & _AMOUNTS else quantities).append(number)
            currencies |= {unit.upper() for unit in (match["before"], match["after"]) if unit}
        else:
            terms.append((leaf.path, leaf.text))
    if len(amounts) > 1 or len(currencies) > 1 or (amounts and len(quantities) > 1):
        return None
    # A switch such as `recurring: true` is no leaf, so the keys around the leaves count too.
    switches = {
        (key, value)
        for leaf in leaves
        if leaf.is_key and leaf.parent and isinstance(value := leaf.parent.get(key := leaf.text), bool)
    }
    value = sum(amounts) * max([*quantities, 1])
    return Amount(
        value, min(currencies, default=None), digest(repr((sorted(map(repr, terms)), sorted(switches))))
    )
