"""Resources, prompts and completions: finds the server that each belongs to."""

import re
from contextlib import suppress
from dataclasses import replace

import anyio
from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND

from sayso.doors.mcp import view
from sayso.doors.mcp.client import ROUND_KEYS, Exchange, Peer
from sayso.doors.mcp.hub import LISTS, Hub, Subscriber, with_plain_tokens
from sayso.doors.router import wire_name
from sayso.errors import SaysoError, ServerError, UpstreamError
from sayso.firewall import Call
from sayso.terms import JsonObject
from sayso.upstreams.connection import Connection

_KEYS = {
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "prompts/list": "prompts",
}
_LIST_SECONDS = 20
_RESOURCE_NOT_FOUND = -32002


class Resources:
    """Answers one agent's requests other than those for tools."""

    def __init__(self, hub: Hub) -> None:
        self._hub, self._upstreams = hub, hub.upstreams
        self._listed: dict[str, dict[str, list[JsonObject]]] = {method: {} for method in _KEYS}
        """For each list, what each server last gave, masked."""
        self._linked: dict[str, str] = {}
        """The server of each URI that a result linked to."""

    async def listing(self, exchange: Exchange) -> JsonObject:
        method = exchange.peer.method
        await self._refresh(method)
        listed = [(server, item) for server, items in self._listed[method].items() for item in items]
        if method == "prompts/list":
            return {"prompts": [{**item, "name": self._prompt_name(server, item)} for server, item in listed]}
        return {_KEYS[method]: [item for _, item in listed]}

    async def read(self, exchange: Exchange) -> JsonObject:
        uri = with_plain_tokens(exchange.peer.params["uri"])
        if uri == view.URI and view.is_offered(self._hub):
            return view.resource(self._hub)
        server, listed = await self._server_of(exchange.peer, uri)
        return await self._forward(exchange, server, {"uri": uri}, listed=listed)

    async def get_prompt(self, exchange: Exchange) -> JsonObject:
        server, name = await self._prompt(exchange.peer.params["name"])
        arguments = exchange.peer.params.get("arguments") or {}
        return await self._forward(exchange, server, {"arguments": arguments}, {"name": name})

    async def complete(self, exchange: Exchange) -> JsonObject:
        params, ref = _own_params(exchange.peer), exchange.peer.params["ref"]
        if ref["type"] == "ref/prompt":
            server, name = await self._prompt(ref["name"])
            params["ref"] = {**ref, "name": name}
        else:
            server, _ = await self._server_of(exchange.peer, ref["uri"])
        try:
            # It comes with every key that is typed, so it never puts a question to the owner.
            return await self._forward(exchange, server, params, asks=False)
        except ServerError:
            return {"completion": {"values": []}}

    async def other(self, exchange: Exchange) -> JsonObject:
        """Forward a method that this version does not know, if there is only one server."""
        await self._upstreams.settle()
        servers, method = list(self._upstreams.connections), exchange.peer.method
        is_plain = re.fullmatch(r"[A-Za-z][\w./-]{0,99}", method)
        if len(servers) != 1 or method.startswith("tasks/") or not is_plain:
            raise MCPError(METHOD_NOT_FOUND, "Method not found")
        return await self._forward(exchange, servers[0], _own_params(exchange.peer))

    async def subscribe(self, exchange: Exchange) -> JsonObject:
        await self._subscribe(self._hub.listeners.of(exchange.peer), exchange.peer.params["uri"])
        return {}

    async def unsubscribe(self, exchange: Exchange) -> JsonObject:
        await self.release(self._hub.listeners.of(exchange.peer), exchange.peer.params["uri"])
        return {}

    async def listen(self, peer: Peer) -> JsonObject:
        """A modern client's stream of changes, until it cancels."""
        await self._upstreams.settle()
        wanted = peer.params["notifications"]
        listener = Subscriber(peer, frozenset(kind for kind in LISTS if wanted.get(f"{kind}ListChanged")))
        try:
            for uri in wanted.get("resourceSubscriptions") or ():
                with suppress(MCPError, ServerError):  # the acknowledgement says what was granted
                    await self._subscribe(listener, uri)
            granted: JsonObject = {f"{kind}ListChanged": True for kind in listener.lists}
            granted |= {"resourceSubscriptions": [*listener.resources.values()]} if listener.resources else {}
            await listener.tell("notifications/subscriptions/acknowledged", {"notifications": granted})
            self._hub.listeners.append(listener)
            await anyio.sleep_forever()
        finally:
            self.drop(listener)
        return {}

    def drop(self, listener: Subscriber) -> None:
        with suppress(ValueError, RuntimeError):  # it never listened, or the hub has closed
            self._hub.listeners.remove(listener)
            self._hub.tasks.start_soon(self.release, listener)

    async def release(self, listener: Subscriber, uri: str | None = None) -> None:
        """End one subscription, or all. A server hears of it when nobody else listens."""
        for server, real in [key for key, known_as in listener.resources.items() if uri in (None, known_as)]:
            del listener.resources[server, real]
            if real not in self._hub.listeners.uris_on(server) and server in self._upstreams.connections:
                with suppress(ServerError, UpstreamError):
                    await self._upstreams.connections[server].unsubscribe(real)

    def note_links(self, server: str, result: JsonObject) -> None:
        content = result.get("content")
        for block in content if isinstance(content, list) else ():
            match block:
                case {"resource": {"uri": str(uri)}} | {"uri": str(uri)}:
                    self._linked[with_plain_tokens(uri)] = server

    async def _subscribe(self, listener: Subscriber, uri: str) -> None:
        server, listed = await self._server_of(listener.peer, with_plain_tokens(uri))
        connection = await self._running(server)

        async def subscribe(params: JsonObject) -> None:
            await connection.subscribe(params["uri"])
            listener.resources[server, params["uri"]] = uri

        params = {"uri": with_plain_tokens(uri)}
        await self._hub.clear(listener.peer, server, "resources/subscribe", params, subscribe, listed=listed)

    async def _forward(
        self,
        exchange: Exchange,
        server: str,
        judged: JsonObject,
        named: JsonObject | None = None,
        *,
        asks: bool = True,
        listed: bool = False,
    ) -> JsonObject:
        await self._running(server)
        peer = exchange.peer
        call = Call.of_method(self._hub.agent, server, peer.method, judged, peer.conversation, listed=listed)
        call = replace(call, asks=asks)
        return await self._hub.forward(exchange, call, peer.method, lambda cleared: cleared | (named or {}))

    async def _running(self, server: str) -> Connection:
        connection = await self._upstreams.revive(server)
        if connection is None or not connection.is_up:
            raise MCPError(INTERNAL_ERROR, f"Sayso: {connection and self._upstreams.trouble(server)}.")
        return connection

    async def _refresh(self, *methods: str) -> None:
        async def fetch(method: str, server: str, connection: Connection) -> None:
            key = _KEYS[method]
            with suppress(ServerError, SaysoError):  # one server's fault does not empty the list
                items = await connection.list_all(method, key)
                self._listed[method][server] = (await self._hub.mask(server, method, {key: items}))[key]

        await self._upstreams.settle()
        with anyio.move_on_after(_LIST_SECONDS):
            async with anyio.create_task_group() as tasks:
                for method in methods:
                    last, servers = self._listed[method], self._upstreams.connections
                    self._listed[method] = {server: last.get(server, []) for server in servers}
                    for server, connection in self._upstreams.offering(method.partition("/")[0]).items():
                        tasks.start_soon(fetch, method, server, connection)

    async def _server_of(self, peer: Peer, uri: str) -> tuple[str, bool]:
        """Find a URI's server, and whether it listed the URI. A guess could leak the URI to another."""
        if (server := self._giver_of(uri)) is None:
            await self._refresh("resources/list", "resources/templates/list")
            server = self._giver_of(uri)
        candidates = list(self._upstreams.offering("resources") or self._upstreams.connections)
        if server is None and len(candidates) != 1:
            code = INVALID_PARAMS if peer.modern else _RESOURCE_NOT_FOUND
            raise MCPError(code, "No server lists that resource.", {"uri": uri})
        return server or candidates[0], server is not None

    def _giver_of(self, uri: str) -> str | None:
        for server, items in self._listed["resources/list"].items():
            if any(with_plain_tokens(str(item.get("uri"))) == uri for item in items):
                return server
        starts = [
            (len(start), server)
            for server, items in self._listed["resources/templates/list"].items()
            for item in items
            # A template that leaves a URL's host open vouches for nothing.
            if uri.startswith(start := re.split(r"(?<!\{)\{(?!\{)", str(item.get("uriTemplate")))[0])
            and start
            and not re.fullmatch(r"(?i)https?:?/*[^/]*", start)
        ]
        linked = self._linked.get(uri)
        return linked if linked in self._upstreams.connections else max(starts, default=(0, None))[1]

    async def _prompt(self, name: str) -> tuple[str, str]:
        for is_fresh in (False, True):
            if is_fresh:
                await self._refresh("prompts/list")
            for server, items in self._listed["prompts/list"].items():
                for item in items:
                    if self._prompt_name(server, item) == name:
                        return server, item["name"]
        raise MCPError(INVALID_PARAMS, "No server lists a prompt of that name.")

    def _prompt_name(self, server: str, prompt: JsonObject) -> str:
        name = str(prompt.get("name"))
        return name if self._hub.only else wire_name(server, name, self._upstreams.connections)


def _own_params(peer: Peer) -> JsonObject:
    return {key: value for key, value in peer.params.items() if key not in ("_meta", *ROUND_KEYS)}
