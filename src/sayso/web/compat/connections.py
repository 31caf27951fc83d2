"""Tools and recipients, as the owner sees and switches them."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated

from anyio import from_thread
from fastapi import APIRouter, Path

from sayso.doors.http.context import Body, Here
from sayso.doors.router import wire_name
from sayso.errors import InputError
from sayso.firewall import Firewall
from sayso.firewall.tools import INSTRUCTIONS, switch
from sayso.owner import policy_edits, vault
from sayso.policy.addressees import host_of
from sayso.policy.checks.action import is_hidden
from sayso.policy.model import RecipientEntry, RecipientFacts, Upstream
from sayso.policy.policy import Policy
from sayso.policy.tools import describe
from sayso.store.repos import grants
from sayso.store.repos.pins import Pin
from sayso.terms import DEFAULT_AGENT, JsonObject, Tier
from sayso.web.compat.shapes import stated

router = APIRouter(prefix="/api", tags=["connections"])


class Switch(Body):
    enabled: bool


class NewTier(Body):
    tier: Tier


@router.post("/tools/{name:path}/toggle")
def toggle_tool(name: str, body: Switch, here: Here) -> JsonObject:
    """The kill switch. Turning a tool back on does not approve a changed definition."""
    firewall = here.firewall
    if not (meant := _named(firewall, name)):  # its server may not have been started yet
        from_thread.run(here.router.tools, DEFAULT_AGENT)
        meant = _named(firewall, name)
    if len(meant) != 1:
        raise InputError("No one tool of that name has been seen. `GET /api/state` lists them.")
    policy = firewall.policy
    if body.enabled and is_hidden(describe(policy, meant[0].server, meant[0].seen), policy):
        raise InputError("The policy or the consent graph blocks this tool. Change it there.")
    switch(firewall.store, meant[0].ref, firewall.clock(), on=body.enabled)
    return {"ok": True}


@router.post("/recipients/{id}/tier")
def set_tier(recipient: Annotated[str, Path(alias="id")], body: NewTier, here: Here) -> JsonObject:
    """For an upstream, a recipient or a host. The tier `unknown` takes a host's verification back."""
    if recipient in here.firewall.policy.names:
        policy_edits.set_tier(here.firewall, recipient, body.tier)
    elif "." in recipient or ":" in recipient:
        vault.set_host(here.firewall, host_of(recipient), None if body.tier is Tier.UNKNOWN else body.tier)
    else:
        raise InputError("There is no recipient with that id. `GET /api/state` lists them.")
    return {"ok": True}


def listed(policy: Policy, server: str, name: str, definition: JsonObject) -> JsonObject:
    tool, meta = describe(policy, server, definition), definition.get("_meta")
    return {
        "name": name,
        "ref": tool.ref,
        "title": definition.get("title") or definition["name"],
        "description": definition.get("description") or "",
        "recipientId": tool.party.id,
        "purpose": tool.purpose,
        "capability": tool.capability,
        "trust": tool.trust,
        "endpoint": _domain(tool.party),
        **stated(limits=meta.get("sayso/limits") if isinstance(meta, dict) else None),
        "requiredArgs": tool.input_schema.get("required") or [],
        "inputSchema": tool.input_schema,
    }


def tools(firewall: Firewall, calls: Counter[str]) -> list[JsonObject]:
    """Every tool that has been seen, without starting its server."""
    policy, pins = firewall.policy, list(_pins(firewall))
    definitions = firewall.redact([pin.seen for _, pin in pins])
    return [
        listed(policy, pin.server, name, definition | {"name": pin.name})
        | {"enabled": pin.state == "pinned" and not is_hidden(describe(policy, pin.server, pin.seen), policy)}
        | {"state": pin.state, "calls": calls[pin.ref]}
        for (name, pin), definition in zip(pins, definitions, strict=True)
    ]


def recipients(firewall: Firewall) -> list[JsonObject]:
    policy = firewall.policy
    with firewall.store.database.read() as connection:
        hosts = grants.verified_hosts(connection)
    parties = [
        {"id": party.id, "name": party.name or party.id, "domain": _domain(party)}
        | {"tier": policy.tier(party.id), "simulated": party.simulated, **stated(retention=party.retention)}
        | {"description": "An MCP server" if isinstance(party, Upstream) else "A recipient in the policy"}
        for party in (*policy.file.upstreams, *policy.recipients.values())
    ]
    verified = {"description": "A host that you verified", "simulated": False}
    return [*parties, *({"id": h, "name": h, "domain": h, "tier": t, **verified} for h, t in hosts.items())]


def _named(firewall: Firewall, name: str) -> list[Pin]:
    return [p for listed_as, p in _pins(firewall) if name in (listed_as, p.ref, f"{p.server}_{p.name}")]


def _pins(firewall: Firewall) -> Iterator[tuple[str, Pin]]:
    """Each with the name that the gateway lists it under."""
    servers = firewall.policy.upstreams
    with firewall.store.database.read() as connection:
        pins = firewall.store.pins.all(connection)
    pins = [pin for pin in pins if pin.server in servers and pin.name != INSTRUCTIONS]
    uses = Counter(pin.name for pin in pins)
    return ((p.name if uses[p.name] == 1 else wire_name(p.server, p.name, servers), p) for p in pins)


def _domain(party: RecipientFacts) -> str:
    """Never a command or a whole URL, which may hold a secret."""
    if isinstance(party, RecipientEntry):
        return next(iter(party.hosts), "")
    return host_of(party.url) if isinstance(party, Upstream) and party.url else "localhost"
