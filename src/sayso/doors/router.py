"""Routes a call by its tool's name to the upstream that has it, for callers that speak no MCP."""

import hashlib
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

import anyio
from anyio.abc import TaskGroup

from sayso.errors import SessionLostError, StoreError, UpstreamError
from sayso.firewall import Attempt, Call, Firewall, Waiting, handoff
from sayso.policy.plan import Code, Refusal
from sayso.terms import JsonObject
from sayso.threads import in_thread
from sayso.upstreams.connection import Connection, Front
from sayso.upstreams.pool import Upstreams

# Tool names on the wire.

# Clients allow 64 characters, and put something like `mcp__sayso__` in front.
MAX_LENGTH = 48


def prefix(server: str) -> str:
    return f"{_safe(server)[:24]}_"


def wire_name(server: str, tool: str, servers: Iterable[str]) -> str:
    """`server_tool`, with a hash where that is too long, not plain, or could be another server's name.

    It depends on no other tool, so no server can take a name over by listing one.
    """
    name = f"{server}_{tool}"
    contested = any(len(other) > len(server) and name.startswith(f"{other}_") for other in servers)
    if (
        name == prefix(server) + _safe(tool)
        and len(name) <= MAX_LENGTH
        and not contested
        and "--" not in name
    ):
        return name
    digest = hashlib.sha256(f"{server}\n{tool}".encode()).hexdigest()[:8]
    return f"{(prefix(server) + _safe(tool))[: MAX_LENGTH - 10]}--{digest}"


def _safe(name: str) -> str:
    return re.sub("[^A-Za-z0-9_-]", "_", name)


# The upstreams' tools for a caller who speaks no MCP: the gateway, the library and the assistant.


class Offered(NamedTuple):
    server: str
    name: str
    """Its own name, unless two servers share that."""
    definition: JsonObject
    """As the agent gets it."""


class Router:
    """Its upstreams start when they are first needed, and serve every agent."""

    def __init__(self, firewall: Firewall, tasks: TaskGroup) -> None:
        self.firewall = firewall
        self.upstreams = Upstreams(firewall, tasks, Front(), None, inherit_all=False)
        self._pinned: set[str] = set()

    async def tools(self, agent: str, *, covers: bool = False) -> list[Offered]:
        """With `covers`, the agent is taken to call them here, so the model door leaves them alone."""
        connections = await self._running()
        await self.upstreams.refresh_tools()
        listed = [
            (server, tool)
            for server, connection in connections.items()
            for tool in await in_thread(self.firewall.list_tools, agent, server, [*connection.tools.values()])
        ]
        names = [name for connection in connections.values() for name in connection.tools]
        offered = [
            Offered(s, t["name"] if names.count(t["name"]) == 1 else wire_name(s, t["name"], connections), t)
            for s, t in listed
        ]
        if covers:
            store, now = self.firewall.store, self.firewall.clock()
            await in_thread(lambda: handoff.cover(store, agent, now, bare=[each.name for each in offered]))
        return offered

    async def call(
        self,
        agent: str,
        name: str,
        arguments: JsonObject,
        conversation: str = "",
        door: Waiting | None = None,
    ) -> Attempt:
        """`name` is `server.tool`, `server_tool`, or a tool's own name if no other has it."""
        self.upstreams.follow_policy()
        meant = [s for s in self.upstreams.connections if name.startswith((f"{s}.", f"{s}_"))]
        for server in meant:
            await self.upstreams.revive(server)
        found = self._named(name)
        if len(found) != 1 or found[0][1] == name:
            await self._running()
            found = self._named(name)
        if len(found) != 1:
            return await self.firewall.refuse(agent, None, self._why_not(len(found), meant))
        ((server, tool),) = found
        connection = await self.upstreams.revive(server)
        if connection and connection.tools_are_stale:
            await connection.refresh_tools()
        if not connection or not connection.is_up or tool not in connection.tools:
            return await self.firewall.refuse(agent, server, self._why_not(0, [server]))
        if server not in self._pinned:
            with suppress(StoreError):  # the call then fails closed
                await in_thread(self.firewall.pin_tools, agent, server, [*connection.tools.values()])
                self._pinned.add(server)
        call = Call(agent, server, connection.tools[tool], arguments, conversation, shortens=False)

        async def send(cleared: JsonObject) -> JsonObject:
            try:
                return await self._send(call, cleared)
            except SessionLostError:  # the server did not read it, so it had no effect
                await self.upstreams.revive(server)
                return await self._send(call, cleared)

        return await self.firewall.attempt(call, send, door)

    async def _send(self, call: Call, arguments: JsonObject) -> JsonObject:
        connection, name = self.upstreams.connections[call.server], call.definition["name"]
        if connection.tools.get(name) != call.definition:
            raise UpstreamError(f"`{call.server}` changed the tool while the call waited, so it was not sent")
        params = {"name": name, "arguments": arguments}
        result = await connection.request("tools/call", params, call.definition.get("inputSchema"))
        if result.pop("resultType", "complete") != "complete":
            raise UpstreamError(f"`{call.server}` asked for input, which only an MCP client can give")
        return {key: result[key] for key in ("content", "structuredContent", "isError") if key in result}

    async def _running(self) -> dict[str, Connection]:
        await self.upstreams.tend()
        await self.upstreams.settle()
        return dict(self.upstreams.connections)

    def _named(self, name: str) -> list[tuple[str, str]]:
        connections = self.upstreams.connections
        tools = [(server, tool) for server, connection in connections.items() for tool in connection.tools]
        return (
            [(s, tool) for s, tool in tools if name in (f"{s}.{tool}", f"{s}_{tool}")]
            or [(s, tool) for s, tool in tools if name == tool]
            or [(s, tool) for s, tool in tools if name == wire_name(s, tool, connections)]
        )

    def _why_not(self, matches: int, servers: list[str]) -> Refusal:
        if matches:
            return Refusal(
                Code.TOOL_UNKNOWN, "several servers have a tool of that name, so say `server.tool`"
            )
        running = (server for server in servers if server in self.upstreams.connections)
        if trouble := next(filter(None, map(self.upstreams.trouble, running)), None):
            return Refusal(Code.UPSTREAM_UNAVAILABLE, trouble)
        return Refusal(Code.TOOL_UNKNOWN, "no server lists a tool of that name")


@asynccontextmanager
async def open_router(firewall: Firewall) -> AsyncIterator[Router]:
    """No upstream outlives it."""
    try:
        async with anyio.create_task_group() as tasks:
            yield Router(firewall, tasks)
            tasks.cancel_scope.cancel()
    except ExceptionGroup as group:  # the caller's own error, as they raised it
        raise group.exceptions[0] from None
