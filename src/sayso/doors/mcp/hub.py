"""The upstreams of one agent, and the clients that subscribe to their changes."""

import json
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import quote, unquote

import anyio
from anyio.abc import TaskGroup
from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import SUBSCRIPTION_ID_META_KEY
from mcp_types import INVALID_REQUEST, LOG_LEVEL_META_KEY, METHOD_NOT_FOUND, SERVER_INFO_META_KEY

from sayso.doors.mcp.client import ROUND_KEYS, Exchange, Peer, is_approval, waiting_on
from sayso.errors import SaysoError, ServerError, UpstreamError
from sayso.firewall import Call, Firewall
from sayso.terms import Json, JsonObject
from sayso.threads import in_thread
from sayso.tokens import TOKEN
from sayso.upstreams.client import ClientFacts
from sayso.upstreams.connection import Connection, Front
from sayso.upstreams.pool import Upstreams

LISTS = ("tools", "prompts", "resources")
_SEND_SECONDS = 5
_CLIENT_IS_GONE = (anyio.ClosedResourceError, anyio.BrokenResourceError)


@dataclass(eq=False)
class Subscriber:
    """A client that shook hands, or one `subscriptions/listen` of a modern one."""

    peer: Peer
    lists: frozenset[str] = frozenset(LISTS)
    resources: dict[tuple[str, str], str] = field(default_factory=dict)
    """By its server and real URI, each subscribed resource as the client knows it."""

    async def tell(self, method: str, params: JsonObject) -> None:
        peer = self.peer
        if peer.modern:
            meta = {**params.get("_meta", {}), SUBSCRIPTION_ID_META_KEY: peer.ctx.request_id}
            params = {**params, "_meta": meta}
        elif not peer.link.ready.is_set():
            return
        with anyio.move_on_after(_SEND_SECONDS), suppress(*_CLIENT_IS_GONE):
            await peer.notify(method, params, related=peer.modern)


class Subscribers(list[Subscriber]):
    """The clients that want to hear of changes."""

    def linked(self) -> Iterator[Subscriber]:
        """The clients that shook hands, newest first. They can be sent anything at any time."""
        return (listener for listener in self[::-1] if not listener.peer.modern)

    def of(self, peer: Peer) -> Subscriber:
        return next((each for each in self if each.peer.link is peer.link), None) or Subscriber(peer)

    def uris_on(self, server: str) -> set[str]:
        return {uri for listener in self for where, uri in listener.resources if where == server}

    async def list_changed(self, kind: str) -> None:
        for listener in [each for each in self if kind in each.lists]:
            await listener.tell(f"notifications/{kind}/list_changed", {})

    async def updated(self, server: str, uri: str, masked: JsonObject) -> None:
        """Tell a resource's subscribers of an update, which may be for a part of it."""
        for listener in self[:]:
            if any(where == server and uri.startswith(whole) for where, whole in listener.resources):
                known_as = listener.resources.get((server, uri), masked["uri"])
                await listener.tell("notifications/resources/updated", {**masked, "uri": known_as})


_AUTHORITY = re.compile(r"(?<=://)[^/?#]*")
_ENCODED = re.compile(r"(?i)%3Cvg(?::|%3A)\w+(?::|%3A)\w+%3E|%7B%7Bvault(?::|%3A)[\w.-]+%7D%7D")


def parseable(data: Json) -> Json:
    """Percent-encode the tokens in the host of each `uri`, since clients parse it and a token is no host."""
    if isinstance(data, list):
        return [parseable(item) for item in data]
    if not isinstance(data, dict):
        return data
    return {
        key: value if key == "structuredContent"
        else _AUTHORITY.sub(_encode, value, count=1) if key == "uri" and isinstance(value, str)
        else parseable(value)
        for key, value in data.items()
    }  # fmt: skip


def with_plain_tokens(uri: str) -> str:
    """Undo `parseable`, and the same encoding by a client's own URL parser or template."""
    return _ENCODED.sub(lambda token: unquote(token[0]), uri)


def _encode(authority: re.Match[str]) -> str:
    return TOKEN.sub(lambda token: quote(token[0], safe=""), authority[0])


_MOST_ROUNDS = 32
_OWN_META = "io.modelcontextprotocol/"
_ENVELOPE = ("resultType", "ttlMs", "cacheScope")
_LIST_CHANGED = re.compile(r"notifications/(tools|prompts|resources)/list_changed")


class Hub(Front):
    """Carries messages between one agent's clients and its upstreams, each through the firewall."""

    def __init__(
        self,
        firewall: Firewall,
        tasks: TaskGroup,
        agent: str,
        client: ClientFacts,
        only: str | None,
        wraps: bool,
    ) -> None:
        """With `only`, the one upstream's tools and prompts keep their own names."""
        self.firewall, self.agent, self.client, self.only = firewall, agent, client, only
        self.listeners = Subscribers()
        self.upstreams = Upstreams(firewall, tasks, self, only, inherit_all=wraps)
        self.tasks = tasks
        self._numbers = count(1)
        self._in_flight: dict[int, tuple[Connection, Exchange]] = {}

    async def forward(
        self, exchange: Exchange, call: Call, method: str, params_for: Callable[[JsonObject], JsonObject]
    ) -> JsonObject:
        """Have the firewall judge `call`, and send the parameters that its cleared arguments make."""

        async def send(arguments: JsonObject) -> JsonObject:
            params = params_for(arguments)
            extras = await self._extras(exchange.peer, params)
            return await self._converse(exchange, call, method, extras | params)

        return dict(parseable(await self.firewall.call(call, send, waiting_on(exchange.peer))))

    async def clear(
        self,
        peer: Peer,
        server: str,
        method: str,
        params: JsonObject,
        then: Callable[[JsonObject], Awaitable[Json]],
        **facts: bool,
    ) -> None:
        """Have the firewall judge a message that gets no result, and hand what may leave to `then`."""

        async def send(cleared: JsonObject) -> JsonObject:
            await then(cleared)
            return {}

        call = Call.of_method(self.agent, server, method, params, peer.conversation, **facts)
        await self.firewall.call(call, send)

    async def mask(
        self, server: str, method: str, message: JsonObject, about: JsonObject | None = None
    ) -> JsonObject:
        conversation = next((each.peer.conversation for each in self._exchanges(server)), "")
        call = Call.of_method(self.agent, server, method, about or {}, conversation)
        return dict(parseable(await in_thread(self.firewall.receive, call, message)))

    def on_up(self, connection: Connection) -> None:
        self.tasks.start_soon(self._resume, connection)

    async def on_notification(self, connection: Connection, method: str, params: JsonObject) -> None:
        server = connection.upstream.id
        if changed := _LIST_CHANGED.fullmatch(method):
            await self.listeners.list_changed(changed[1])
        elif method == "notifications/resources/updated":
            await self.listeners.updated(server, params["uri"], await self.mask(server, method, params))
        elif method == "notifications/progress":
            sender, exchange = self._in_flight[params.pop("progressToken")]
            if sender is connection and (token := exchange.peer.meta.get("progressToken")) is not None:
                masked = await self.mask(server, method, params)
                await exchange.peer.notify(method, masked | {"progressToken": token})
        elif await self._is_plain(method):
            await self._pass_on(server, method, params)

    async def on_request(self, connection: Connection, method: str, params: JsonObject) -> JsonObject:
        """Put a server's request to a client. After a handshake, it does not say which call it belongs to."""
        server = connection.upstream.id
        exchanges = self._exchanges(server)
        if not self.client.modern and len({exchange.peer.link for exchange in exchanges}) > 1:
            raise MCPError(
                INVALID_REQUEST, "Several clients have calls open, so Sayso cannot tell whom to ask."
            )
        connected = (Exchange(each.peer) for each in self.listeners.linked())
        exchange = exchanges[0] if exchanges else next(connected, None)
        if exchange is None:
            raise MCPError(INVALID_REQUEST, "This client can be asked only during one of its calls.")
        if not exchange.peer.modern:
            await exchange.peer.link.ready.wait()
        try:
            responses = await self._relay(exchange, server, {"request": {"method": method, "params": params}})
        except ServerError as refusal:
            raise MCPError(**refusal.error) from None
        if "request" not in responses:
            raise MCPError(INVALID_REQUEST, "The client gave no response.")
        return dict(responses["request"])

    async def _converse(self, exchange: Exchange, call: Call, method: str, params: JsonObject) -> JsonObject:
        """Send a cleared request, and relay each round of input that the server asks for."""
        connection, peer, number = self.upstreams.connections[call.server], exchange.peer, next(self._numbers)
        meta = dict(params.get("_meta", {}))
        if "progressToken" in peer.meta:
            meta["progressToken"] = number
        if connection.modern and peer.log_level:
            meta[LOG_LEVEL_META_KEY] = peer.log_level
        given: JsonObject = {}
        has_responses = "inputResponses" in peer.params and not is_approval(peer.params.get("requestState"))
        if connection.modern and has_responses:
            responses = peer.params["inputResponses"]
            given["inputResponses"] = await self._cleared(peer, call.server, responses, {})
        self._in_flight[number] = (connection, exchange)
        try:
            for _ in range(_MOST_ROUNDS):
                sent, schema = {**params, **given, "_meta": meta}, call.definition.get("inputSchema")
                result = await self.upstreams.request(call.server, method, sent, schema)
                if result.get("resultType", "complete") == "complete":
                    return _without_envelope(result)
                if result["resultType"] != "input_required":
                    break
                given = {"requestState": result["requestState"]} if "requestState" in result else {}
                if requests := result.get("inputRequests"):
                    given["inputResponses"] = await self._relay(exchange, call.server, requests)
                else:
                    await anyio.sleep(0.25)  # it only wants to be asked again
        except MCPError as error:  # the client's own
            raise ServerError(error.error.model_dump(exclude_none=True)) from None
        finally:
            del self._in_flight[number]
        raise UpstreamError(f"`{call.server}` gave no final result")

    async def _relay(self, exchange: Exchange, server: str, requests: dict[str, JsonObject]) -> JsonObject:
        """Mask a server's requests, put them to the client, and clear its responses."""
        masked, asked = {}, {}
        for n, (key, request) in enumerate(requests.items()):
            method, params = str(request["method"]), request.get("params") or {}
            if not await self._is_plain(method):
                raise MCPError(METHOD_NOT_FOUND, "Method not found")
            shown = key if await self._is_plain(key) else f"request-{n}"
            # The request is the resource that its values came from, so they may go home in the response.
            about = {"request": self.firewall.digest("request", json.dumps(params))}
            masked[shown] = {"method": method, "params": await self.mask(server, method, params, about)}
            asked[shown] = (key, method, about)
        try:
            responses = await exchange.ask(masked)
        except MCPError as error:
            raise MCPError(**await in_thread(self.firewall.redact, error.error.model_dump())) from None
        return await self._cleared(exchange.peer, server, responses, asked)

    async def _cleared(
        self, peer: Peer, server: str, responses: JsonObject, asked: dict[str, tuple[str, str, JsonObject]]
    ) -> JsonObject:
        cleared: JsonObject = {}

        async def keep(params: JsonObject) -> None:
            cleared.update(params["response"])

        for shown, response in responses.items():
            key, method, about = asked.get(shown, (shown, "elicitation/create", {}))
            await self.clear(peer, server, method, {**about, "response": {key: response}}, keep)
        return cleared

    async def _extras(self, peer: Peer, params: JsonObject) -> JsonObject:
        """Redact what the client sent beside the arguments. It is not judged, so it never asks."""
        # A task's result would come by polling, outside the call that was judged.
        known = (*params, *ROUND_KEYS, "_meta", "task")
        extras = {key: value for key, value in peer.params.items() if key not in known}
        meta = {k: v for k, v in peer.meta.items() if k != "progressToken" and not k.startswith(_OWN_META)}
        extras |= {"_meta": meta} if meta else {}
        return await in_thread(self.firewall.redact, extras) if extras else {}

    async def _pass_on(self, server: str, method: str, params: JsonObject) -> None:
        """Mask and forward a log line, or a notification that this version does not know."""

        def wants(peer: Peer) -> bool:
            return method != "notifications/message" or peer.wants_log(params.get("level"))

        calling = [exchange.peer for exchange in self._exchanges(server)]
        if peer := next(filter(wants, calling), None):
            await peer.notify(method, await self.mask(server, method, params))
        elif not calling and (listeners := [each for each in self.listeners.linked() if wants(each.peer)]):
            masked = await self.mask(server, method, params)
            for listener in listeners:
                await listener.tell(method, masked)

    async def _resume(self, connection: Connection) -> None:
        """Renew the subscriptions of a server that has come up, and tell clients that its lists changed."""
        for uri in self.listeners.uris_on(connection.upstream.id):  # a restarted server has forgotten them
            with suppress(ServerError, SaysoError):
                await connection.subscribe(uri)
        for kind in LISTS:
            if connection.offers(kind) and connection.upstream.id in self.upstreams.missed:
                await self.listeners.list_changed(kind)

    def _exchanges(self, server: str) -> list[Exchange]:
        """The calls that are open on a server, the newest first."""
        return [each for to, each in reversed(self._in_flight.values()) if to.upstream.id == server]

    async def _is_plain(self, name: str) -> bool:
        """Whether a name of the protocol's own can pass as it is."""
        return len(name) <= 200 and await in_thread(self.firewall.redact, name) == name


def _without_envelope(result: JsonObject) -> JsonObject:
    bare = {key: value for key, value in result.items() if key not in (*_ENVELOPE, "_meta")}
    meta = {key: value for key, value in (result.get("_meta") or {}).items() if key != SERVER_INFO_META_KEY}
    return {**bare, "_meta": meta} if meta else bare
