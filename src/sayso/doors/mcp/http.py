"""The proxy over HTTP, as an ASGI app. Whoever mounts it checks the caller and names their agent."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import anyio
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.sse import SseServerTransport
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import INVALID_REQUEST
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sayso.doors.mcp.server import Proxy
from sayso.errors import InputError
from sayso.firewall import Firewall
from sayso.limits import MAX_MESSAGE_BYTES, check_message, read_body
from sayso.terms import DEFAULT_AGENT
from sayso.threads import in_thread
from sayso.upstreams.jsonrpc import outer_members

_SMALL = 1 << 16


def checked(
    app: ASGIApp, refusal: Callable[[str, int, bytes], Response], *, whole_characters: bool = False
) -> ASGIApp:
    """Hold each request's body to the limits before `app` reads it. What is not JSON is left to `app`.

    `refusal` makes the reply from the cause, the status and the body.
    """

    def judge(body: bytes) -> Response | None:
        try:
            check_message(body, whole_characters=whole_characters)
        except InputError as error:
            return refusal(str(error), 400, body)
        return None

    async def checking(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] in ("GET", "HEAD"):
            return await app(scope, receive, send)
        try:
            body = await read_body(Request(scope, receive).stream())
        except ClientDisconnect:
            return None
        except InputError as error:
            return await refusal(str(error), 413, b"")(scope, receive, send)
        refused = judge(body) if len(body) < _SMALL else await in_thread(judge, body)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        return await (refused or app)(scope, again, send)

    return checking


PATHS = {"http": ("/mcp",), "sse": ("/sse", "/messages")}


@asynccontextmanager
async def mcp_app(
    firewall: Firewall,
    transport: str,
    only: str | None = None,
    *,
    wraps: bool = False,
    stateless: bool = False,
) -> AsyncIterator[ASGIApp]:
    """Open the app. `stateless` keeps no session after a handshake, so any replica can serve a client."""
    async with anyio.create_task_group() as tasks:
        server = Proxy(firewall, tasks, DEFAULT_AGENT, only, wraps=wraps, stateless=stateless).server
        manager = StreamableHTTPSessionManager(
            server, stateless=stateless, max_request_body_size=MAX_MESSAGE_BYTES
        )
        sse = SseServerTransport("/messages/", max_request_body_size=MAX_MESSAGE_BYTES)

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            # The SDK then keeps each agent out of the others' connections.
            scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=scope["agent"], scopes=[]))
            path = scope["path"].rstrip("/")
            if path not in PATHS[transport]:
                await PlainTextResponse(f"MCP is served at {PATHS[transport][0]}.", 404)(scope, receive, send)
            elif path == "/mcp":
                await manager.handle_request(scope, receive, send)
            elif path == "/messages":
                await sse.handle_post_message(scope, receive, send)
            else:
                async with sse.connect_sse(scope, receive, send) as (read, write):
                    await server.run(read, write, server.create_initialization_options())

        async with manager.run():
            yield checked(app, _refusal, whole_characters=True)
        tasks.cancel_scope.cancel()


def _refusal(cause: str, status: int, body: bytes) -> Response:
    error = {"code": INVALID_REQUEST, "message": f"Sayso: the message was not taken. {cause}"}
    reply = {"jsonrpc": "2.0", "id": outer_members(body).get("id"), "error": error}
    return Response(json.dumps(reply), status, media_type="application/json")
