"""Mints aliases and cards for an approved plan, and revokes them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from sayso.detect import kind_of
from sayso.errors import InputError, SaysoError
from sayso.firewall.parse import ParsedCall
from sayso.mask.values import Value
from sayso.policy.plan import Outcome, Plan
from sayso.policy.settings import StandIns
from sayso.records import StandInEntry
from sayso.store import ledger
from sayso.store.db.database import new_id
from sayso.store.repos.recipients import StandIn
from sayso.store.store import Store
from sayso.terms import SavedItem
from sayso.upstreams.launch import expand

if TYPE_CHECKING:
    from sayso.adapters.providers import Provider


def wanted_by(plan: Plan) -> dict[str, str]:
    """Return the kind of stand-in that each saved item needs."""
    minimized = (p for p in plan.fields if p.outcome is Outcome.MINIMIZED and p.minimized)
    return {
        p.field.value.item or "": p.minimized.stand_in
        for p in minimized
        if p.minimized and p.minimized.stand_in
    }


def mint(parsed: ParsedCall, wanted: Mapping[str, str], now: float) -> dict[str, StandIn]:
    issued: dict[str, StandIn] = {}
    for item, kind in wanted.items():
        # A card and its code may be saved as two items, and must come from one new card.
        card = next((other for other in issued.values() if other.kind == kind == "card"), None)
        issued[item] = card or _mint_one(parsed, item, kind, now)
    return issued


def revoke(
    store: Store, settings: StandIns, items: Mapping[str, SavedItem], stand_in_id: str, now: float
) -> str | None:
    """Revoke a stand-in. Returns what the owner must still do by hand, if anything."""
    with store.database.read() as connection:
        issued = next((i for i in store.stand_ins.all(connection) if i.id == stand_in_id), None)
    if issued is None:
        raise InputError("There is no stand-in with that id. `sayso stand-ins list` shows them.")
    provider = _provider(issued.kind, settings, items, simulated=issued.provider == "simulated")
    if provider.name != issued.provider:
        raise SaysoError(f"It came from {issued.provider}. Put that back under `stand_ins:`, then revoke it.")
    by_hand = provider.revoke(issued.reference)
    with store.database.write() as connection:
        store.stand_ins.revoke(connection, issued.id, now)
        ledger.append(connection, now, StandInEntry(event="revoked", stand_in=issued.id))
    return by_hand


def _mint_one(parsed: ParsedCall, item: str, kind: str, now: float) -> StandIn:
    store, case = parsed.store, parsed.case
    recipients = case.recipients()
    simulated = all(recipient.simulated for recipient in recipients)
    provider = _provider(kind, parsed.policy.file.stand_ins, parsed.reading.vault.items, simulated=simulated)
    whom = [recipients[0].id, *sorted(addressee.fingerprint for addressee in case.addressees)]
    scope = store.cipher.digest(
        "stand-in", provider.name, repr(getattr(parsed.policy.file.stand_ins, kind)), item, whom
    )
    with store.database.read() as connection:
        live = [issued for issued in store.stand_ins.all(connection, scope) if issued.revoked_at is None]
    if live and kind != "card":
        return live[0]
    recipient = recipients[0].id
    issued = StandIn(
        new_id("si"), kind, provider.name, recipient, item, scope, now, *provider.mint(recipient)
    )
    data_type = parsed.reading.vault.items[item].type
    entry = StandInEntry(
        event="minted",
        stand_in=issued.id,
        provider=provider.name,
        item=item,
        recipient=recipient,
        call=parsed.call.id,
    )
    with store.database.write() as connection:
        store.stand_ins.add(connection, issued)
        store.vault.remember(connection, [Value(issued.text, data_type, kind_of(data_type))])
        ledger.append(connection, now, entry)
    return issued


def _provider(
    kind: str, settings: StandIns, items: Mapping[str, SavedItem], *, simulated: bool
) -> "Provider":
    from sayso.adapters import providers

    def secret(text: str) -> str:
        return expand(text, items)

    if simulated:
        return providers.Simulated(kind)
    if kind == "phone" and settings.phone:
        return providers.ForwardingPhone(secret(settings.phone))
    if kind == "email" and (email := settings.email):
        if email.domain:
            return providers.CatchAll(email.domain)
        return providers.SimpleLogin(secret(email.simplelogin or ""), *filter(None, [email.url]))
    if kind == "card" and (card := settings.card):
        return providers.PrivacyCards(secret(card.privacy), card.spend_limit * 100, *filter(None, [card.url]))
    raise SaysoError(f"The policy has no `{kind}` under `stand_ins:`. Put it back, then try again.")
