"""What only the owner does with the vault and with hosts. No door leads here."""

import re
from typing import NamedTuple

from sayso.errors import InputError
from sayso.firewall import entries
from sayso.firewall.firewall import Firewall
from sayso.mask.restoring import restore_leaf
from sayso.mask.values import Span
from sayso.mask.walk import Leaf
from sayso.policy.addressees import is_host, is_loopback_port
from sayso.policy.validate import suggestion
from sayso.store import ledger
from sayso.store.repos import grants
from sayso.terms import HARD_LINE_TYPES, SavedItem, Tier
from sayso.tokens import ITEM_KEY, TOKEN, canonical, mangled

MAX_VALUE = 20_000
META_KEYS = ("street", "city", "state", "zip", "neighborhood", "intersection", "lat", "lon", "first", "last",
             "dietary", "brand")  # fmt: skip


class Revealed(NamedTuple):
    text: str
    unknown: int
    """How many tokens were unknown or damaged, and were left as they are."""


def check_item(firewall: Firewall, key: str, data_type: str, meta: dict[str, str]) -> None:
    if not re.fullmatch(ITEM_KEY, key):
        raise InputError(
            "A key is up to 64 letters, digits, dots, dashes and underscores, such as `work_email`."
        )
    types = firewall.policy.data_types
    if data_type not in types:
        short = {name.partition(".")[2]: name for name in types}
        raise InputError(f"That is not a data type. {suggestion(short.get(data_type, data_type), types)}")
    for name in meta.keys() - set(META_KEYS):
        raise InputError(f"--meta has a key that Sayso does not use. {suggestion(name, META_KEYS)}")
    if {"lat", "lon"} & meta.keys():
        try:
            on_earth = abs(float(meta["lat"])) <= 90 and abs(float(meta["lon"])) <= 180
        except (KeyError, ValueError):
            on_earth = False
        if not on_earth:
            raise InputError("A place needs both, in decimal degrees: --meta lat=37.76 --meta lon=-122.41")


def save_item(firewall: Firewall, item: SavedItem) -> bool:
    """Save an item. Returns whether it replaced one."""
    check_item(firewall, item.key, item.type, dict(item.meta))
    if not 0 < len(item.value.strip()) <= MAX_VALUE:
        raise InputError(f"A value has 1 to {MAX_VALUE} characters. Nothing was saved.")
    if (
        item.type in HARD_LINE_TYPES
        and len(letters := _letters(item.value)) >= 4
        and letters in _letters(item.key)
    ):
        raise InputError("The key gives the value away, and the model sees keys. Choose a neutral one.")
    store, now = firewall.store, firewall.clock()
    with store.database.write() as connection:
        replaced = store.vault.remove(connection, item.key)
        store.vault.save(connection, item, now)
        ledger.append(
            connection, now, {"kind": "vault", "event": "saved", "item": item.key, "type": item.type}
        )
    return replaced


def remove_item(firewall: Firewall, key: str) -> None:
    store = firewall.store
    with store.database.write() as connection:
        if not store.vault.remove(connection, key):
            raise InputError("There is no saved item with that key. `sayso vault list` shows the keys.")
        ledger.append(connection, firewall.clock(), {"kind": "vault", "event": "removed", "item": key})


def reveal(firewall: Firewall, text: str) -> Revealed:
    """Restore any agent's tokens for the owner to read, and record that."""
    matches = list(TOKEN.finditer(text))
    view = firewall.vault_cache.view(firewall.policy)
    with firewall.store.database.read() as connection:
        values = view.resolve(connection, None, {canonical(match) for match in matches})
    spans = [Span(*match.span(), values[canonical(match)]) for match in matches if canonical(match) in values]
    firewall.record({"kind": "reveal", "values": entries.grouped({v: t for t, v in values.items()})})
    restored = restore_leaf(Leaf((), text), [(span, span.value.text) for span in spans])
    return Revealed(str(restored), len(matches) - len(spans) + len(list(mangled(text))))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def set_private(firewall: Firewall, text: str, *, private: bool) -> None:
    """Mark one exact value, or the value behind one token, as not private; or take that back."""
    store, view = firewall.store, firewall.vault_cache.view(firewall.policy)
    with store.database.write() as connection:
        if token := TOKEN.fullmatch(text):
            value = view.resolve(connection, None, [canonical(token)]).get(canonical(token))
            if value is None:
                raise InputError("That token is unknown. Give the value itself.")
            text = value.plain
        if not text or any(item.value == text for item in view.items.values()):
            raise InputError(
                "Give a value that is not a saved item. Those are removed with `sayso vault remove`."
            )
        store.vault.set_private(connection, text, private=private)
        event = "marked private again" if private else "marked not private"
        ledger.append(connection, firewall.clock(), {"kind": "vault", "event": event})


def set_host(firewall: Firewall, host: str, tier: Tier | None) -> None:
    """Verify a host, or with None take that back."""
    if not is_host(host):
        raise InputError("Give one host, such as api.example.com or localhost:3000.")
    if tier in (Tier.UNKNOWN, Tier.LLM) or (tier is Tier.SELF and not is_loopback_port(host)):
        raise InputError(
            "A host can be partner, public-sector or open-data; a loopback host and port can be self."
        )
    with firewall.store.database.write() as connection:
        if tier:
            grants.verify_host(connection, host, tier)
        elif not grants.forget_host(connection, host):
            raise InputError("You did not verify that host by command. `sayso recipients` shows what did.")
        event = "verified" if tier else "revoked"
        ledger.append(
            connection, firewall.clock(), {"kind": "host", "event": event, "recipient": host, "tier": tier}
        )
