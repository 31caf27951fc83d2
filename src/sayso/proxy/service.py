"""Serves each of the protocol's methods from one hub."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio
from anyio.to_thread import run_sync

from sayso.errors import SaysoError, ServerError, UpstreamError
from sayso.firewall import approvals
from sayso.proxy.exchange import Exchange
from sayso.proxy.hub import Hub
from sayso.proxy.listeners import Listener
from sayso.proxy.peer import Peer
from sayso.proxy.resources import Resources
from sayso.proxy.tools import Tools
from sayso.terms import JsonObject

_WATCH_SECONDS = 1


class Service:
    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self.resources = resources = Resources(hub)
        self.tools = Tools(hub, resources.note_links)
        self.open_requests = 0
        self._handlers: dict[str, Callable[[Exchange], Awaitable[JsonObject]]] = {
            "tools/list": self.tools.listing,
            "tools/call": self.tools.call,
            "resources/list": resources.listing,
            "resources/templates/list": resources.listing,
            "resources/read": resources.read,
            "resources/subscribe": resources.subscribe,
            "resources/unsubscribe": resources.unsubscribe,
            "prompts/list": resources.listing,
            "prompts/get": resources.get_prompt,
            "completion/complete": resources.complete,
            "logging/setLevel": self._set_level,
            "subscriptions/listen": lambda exchange: resources.listen(exchange.peer),
        }

    @property
    def is_idle(self) -> bool:
        return not self.open_requests and not self.hub.listeners

    async def serve(self, exchange: Exchange) -> JsonObject:
        self.open_requests += 1
        try:
            return await self._handlers.get(exchange.peer.method, self.resources.other)(exchange)
        finally:
            self.open_requests -= 1

    def link(self, peer: Peer) -> None:
        """A client that shakes hands hears of every change, for as long as it is connected."""
        self.hub.listeners.append(listener := Listener(peer))
        peer.connection.exit_stack.callback(self.resources.drop, listener)

    async def pass_on(self, peer: Peer) -> None:
        """A notice from the client. Nothing in it is an argument, so it is redacted."""
        connections = [c for c in self.hub.upstreams.connections.values() if not c.modern]
        if peer.method == "notifications/roots/list_changed" or self.hub.only:
            notice: JsonObject = {"method": peer.method, "params": peer.params}
            notice = await run_sync(self.hub.firewall.redact, notice)
            for connection in connections:
                await connection.notify(notice["method"], notice["params"])

    async def watch(self) -> None:
        """Keep the upstreams running, and tell the clients when the owner has changed their tools."""
        edition = None
        while True:
            await self.hub.upstreams.tend()
            with suppress(SaysoError):
                before, edition = edition, await run_sync(self.tools.edition)
                await run_sync(self.tools.renew_cover)
                await run_sync(approvals.tidy, self.hub.firewall.store, self.hub.firewall.clock())
                if before not in (None, edition):
                    await self.hub.listeners.list_changed("tools")
            await anyio.sleep(_WATCH_SECONDS)

    async def _set_level(self, exchange: Exchange) -> JsonObject:
        level = exchange.peer.link.log_level = exchange.peer.params["level"]
        for connection in self.hub.upstreams.offering("logging").values():
            if not connection.modern:  # a modern one is told with each request
                with suppress(ServerError, UpstreamError):
                    await connection.request("logging/setLevel", {"level": level})
        return {}
