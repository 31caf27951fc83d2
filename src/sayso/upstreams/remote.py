"""The transports to a remote upstream, and the OAuth login that they may need."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.oauth import AuthorizationRequiredError, OAuthApp, StoreKey, UserAuth, authorize_in_browser
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import INVALID_REQUEST

from sayso.errors import InputError
from sayso.limits import MAX_MESSAGE_BYTES, TOO_LARGE, check_message, read_body
from sayso.policy.model import Upstream
from sayso.store.credentials import OAuthLogin
from sayso.store.store import Store
from sayso.terms import Json
from sayso.threads import in_thread
from sayso.upstreams import launch
from sayso.upstreams.jsonrpc import Line, outer_members


def check_as_it_is_read(response: httpx2.Response) -> None:
    """Hold a reply to the limits before the SDK reads it. One that fails becomes an error.

    The SDK would round a number, keep one of two keys, or quote what it cannot read in its log.
    """
    kind = response.headers.get("content-type", "").lower()
    if kind.startswith(("application/json", "text/event-stream")):
        as_sent = httpx2.Response(200, headers=response.headers, stream=response.stream)
        response.headers.pop("content-encoding", None)
        response.stream = _Checked(as_sent, is_events=kind.startswith("text"))


class _Checked(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, *, is_events: bool) -> None:
        self._response, self._is_events = response, is_events

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if not self._is_events:
            try:
                body = await read_body(self._response.aiter_bytes())
                check_message(body, whole_characters=True)
            except InputError as error:
                body = _error(None, error)  # the SDK knows which request this answers
            yield body
            return
        line = Line()
        async for chunk in self._response.aiter_bytes():
            for piece in chunk.splitlines(keepends=True):
                line.add(text := piece.rstrip(b"\r\n"))
                if ending := piece[len(text) :]:
                    yield _checked_line(*line.take()) + ending

    async def aclose(self) -> None:
        await self._response.aclose()


def _checked_line(line: bytearray, is_whole: bool) -> bytes:
    if not line.startswith(b"data:"):
        return bytes(line)
    try:
        if not is_whole:
            raise InputError(TOO_LARGE)
        check_message(line[5:], whole_characters=True)
    except InputError as error:
        members = outer_members(line[5:], is_whole)
        return b":" if "method" in members else b"data: " + _error(members.get("id"), error)
    return bytes(line)


def _error(request_id: Json, cause: InputError) -> bytes:
    error = {"code": INVALID_REQUEST, "message": f"Sayso: the reply is withheld. {cause}"}
    return json.dumps({"jsonrpc": "2.0", "id": request_id, "error": error}).encode()


_TIMEOUT = httpx2.Timeout(30, read=None)


class _Logins:
    """The SDK's OAuth store, in ours, so that every process refreshes the same tokens in turn."""

    def __init__(self, store: Store, server: str) -> None:
        self._login = OAuthLogin(store, server)

    async def get(self, key: StoreKey, /) -> str | None:
        return await in_thread(self._login.get, str(key))

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return await in_thread(self._login.swap, str(key), expected, value, ttl)


def authorization(upstream: Upstream, store: Store, *, in_browser: bool = False) -> UserAuth:
    handler = authorize_in_browser if in_browser else None
    app = OAuthApp("Sayso", store=_Logins(store, upstream.id), authorization_handler=handler)
    return app.auth(launch.expand(upstream.url or "", store.saved_items()), user_id="owner")


@asynccontextmanager
async def connected(upstream: Upstream, saved: launch.Saved, store: Store) -> AsyncIterator[Any]:
    url, headers = launch.expand(upstream.url or "", saved), launch.expanded(upstream.headers, saved)
    auth = authorization(upstream, store) if await in_thread(OAuthLogin(store, upstream.id).exists) else None

    async def check(response: httpx2.Response) -> None:
        if response.status_code == 401 and auth is None:
            raise AuthorizationRequiredError
        check_as_it_is_read(response)

    def client(*_: Any, **__: Any) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=headers, auth=auth, timeout=_TIMEOUT, event_hooks={"response": [check]}
        )

    if upstream.transport == "sse":
        async with sse_client(url, httpx_client_factory=client, max_sse_event_size=MAX_MESSAGE_BYTES) as pair:
            yield pair
    else:
        async with (
            client() as http,
            streamable_http_client(url, http_client=http, max_sse_event_size=MAX_MESSAGE_BYTES) as pair,
        ):
            yield pair
