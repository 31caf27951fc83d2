"""The connections' page: servers and their tools, hosts, sessions, and what was taken out of results."""

import json
import shlex
from collections import defaultdict

from anyio import from_thread
from fastapi import APIRouter
from starlette.responses import Response

from sayso.doors.http.context import Body, Gateway, Here
from sayso.errors import InputError
from sayso.firewall import sessions, tools
from sayso.owner import policy_edits
from sayso.owner.adopt import launcher
from sayso.policy.checks.action import is_hidden
from sayso.policy.policy import Policy
from sayso.policy.tools import describe
from sayso.showcase.assistant.settings import OwnToolsOnly
from sayso.store import history
from sayso.store.repos.pins import Pin
from sayso.store.store import Store
from sayso.terms import DEFAULT_AGENT, JsonObject, Tier, Trust
from sayso.web.compat import assistant, connections
from sayso.web.dashboard.rendering import page, part

router = APIRouter()
_LISTED = 10


class ToolSwitch(connections.Switch):
    ref: str


class Reviewed(Body):
    ref: str
    digest: str
    """Of the definition that the owner read."""


class NewTrust(Body):
    server: str
    trust: Trust


class PassageId(Body):
    id: str


class SessionId(Body):
    agent: str
    conversation: str | None = None


@router.get("/connections")
def connections_page(here: Here) -> Response:
    firewall = here.firewall
    store, policy = firewall.store, firewall.policy
    pins = defaultdict(list)
    with store.database.read() as connection:
        for pin in store.pins.all(connection):
            pins[pin.server].append(pin)
        passages = store.passages.all(connection)[::-1]
    seen = sorted(
        sessions.listed(store, firewall.clock()), key=lambda one: (one.state != "hostile", -one.last_at)
    )
    return page(
        here,
        "/connections",
        servers=[_server(here, server, pins[server]) for server in dict.fromkeys([*policy.upstreams, *pins])],
        held=[
            _held(store, pin) for own in pins.values() for pin in own if pin.state in ("changed", "poisoned")
        ],
        recipients=[one for one in connections.recipients(firewall) if one["id"] not in policy.upstreams],
        sessions=seen[:_LISTED],
        more_sessions=len(seen[_LISTED:]),
        passages=passages[:_LISTED],
        more_passages=len(passages[_LISTED:]),
        snippets=_snippets(here),
    )


@router.post("/dashboard/servers/check")
def check_servers(here: Here) -> JsonObject:
    """Starts each upstream and asks for its tools. Looking at the page starts none."""
    from_thread.run(here.router.tools, DEFAULT_AGENT)
    return {"ok": True}


@router.post("/dashboard/services")
async def check_services(here: Here) -> Response:
    names = OwnToolsOnly(here.firewall.policies).current().names
    return part("services", services=await assistant.probe_services(), names=names)


@router.post("/dashboard/servers/trust")
def set_trust(body: NewTrust, here: Here) -> JsonObject:
    if body.server not in (ids := [upstream.id for upstream in here.firewall.policy.file.upstreams]):
        raise InputError("The policy has no upstream with that id.")
    policy_edits.set_keys(here.firewall, ("upstreams", ids.index(body.server)), {"trust": body.trust.value})
    return {"ok": True}


@router.post("/dashboard/tools/switch")
def switch_tool(body: ToolSwitch, here: Here) -> JsonObject:
    """By its pin, so that it also holds for a server that only `sayso run -- COMMAND` knows."""
    tools.switch(here.firewall.store, body.ref, here.firewall.clock(), on=body.enabled)
    return {"ok": True}


@router.post("/dashboard/tools/approve")
def approve_tool(body: Reviewed, here: Here) -> JsonObject:
    tools.settle(here.firewall.store, body.ref, here.firewall.clock(), approve=True, digest=body.digest)
    return {"ok": True}


@router.post("/dashboard/passages/read")
def read_passage(body: PassageId, here: Here) -> Response:
    store = here.firewall.store
    with store.database.read() as connection:
        passage = next((one for one in store.passages.all(connection) if one.id == body.id), None)
    if passage is None:
        raise InputError("That passage is gone: it was released, or its session was reset.")
    here.firewall.record({"kind": "reveal", "passage": passage.id})
    return part("passage", passage=passage)


@router.post("/dashboard/passages/release")
def release_passage(body: PassageId, here: Here) -> JsonObject:
    store = here.firewall.store
    with store.database.write() as connection:
        return {"released": sessions.release(store, connection, [body.id], here.firewall.clock())}


@router.post("/dashboard/sessions/reset")
def reset_session(body: SessionId, here: Here) -> JsonObject:
    sessions.reset(here.firewall.store, body.agent, body.conversation or None, here.firewall.clock())
    return {"ok": True}


def _server(here: Gateway, server: str, pins: list[Pin]) -> JsonObject:
    policy, upstreams = here.firewall.policy, here.router.upstreams
    upstream, link = policy.upstreams.get(server), upstreams.connections.get(server)
    trouble = upstreams.trouble(server) if link else None
    said = history.last_stderr(here.firewall.store, server) if trouble else None
    return {
        "id": server,
        "upstream": upstream,
        "tier": upstream and policy.tier(server),
        "trust": upstream and describe(policy, server, {"name": ""}).trust,
        "tiers": [
            t for t in Tier if t is not Tier.LLM and (t is not Tier.SELF or (upstream and upstream.command))
        ],
        "is_checked": link is not None,
        "trouble": trouble and here.firewall.redact(trouble),
        "said": said and said[0],
        "tools": [_tool(policy, pin) for pin in pins if pin.name != tools.INSTRUCTIONS],
    }


def _tool(policy: Policy, pin: Pin) -> JsonObject:
    tool = describe(policy, pin.server, pin.seen) if pin.server in policy.upstreams else None
    return {
        "pin": pin,
        "about": str(pin.seen.get("description") or ""),
        "capability": tool and tool.capability,
        "is_hidden": tool is not None and is_hidden(tool, policy),
    }


def _held(store: Store, pin: Pin) -> JsonObject:
    return {"pin": pin, "lines": tools.difference(pin)[2:], "digest": store.pins.digest(pin)}


def _snippets(here: Gateway) -> dict[str, str]:
    path = here.firewall.policies.path
    config = None if path == here.firewall.store.home.policy else path.resolve()
    command, *args = launcher.command_line("my-client", config, None, [])
    entry = {"command": command, "args": args, "env": {"SAYSO_HOME": str(here.firewall.store.home.path)}}
    return {
        "Move a client's servers behind Sayso": "sayso adopt --client claude-desktop",
        "Any MCP client, on stdio": json.dumps({"mcpServers": {"sayso": entry}}, indent=2),
        "MCP over HTTP": f"sayso agents add my-bot  # prints its bearer key\n{here.url}/mcp",
        "Plain HTTP": f'curl {shlex.quote(here.url + "/api/gateway/tools")} -H "Authorization: Bearer $KEY"',
    }
