"""What every HTTP route shares: its context, its request bodies and its error replies."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from anyio.abc import TaskGroup
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sayso.doors.mcp.http import checked
from sayso.doors.router import Router
from sayso.errors import SaysoError, StoreError
from sayso.firewall import Firewall
from sayso.firewall.call import refusal_for
from sayso.limits import MAX_MESSAGE_BYTES, TOO_LARGE
from sayso.terms import Json, JsonObject
from sayso.web.compat.events import Feed


@dataclass(frozen=True)
class Gateway:
    firewall: Firewall
    router: Router
    feed: Feed
    tasks: TaskGroup
    """For work that outlives its request. An error there ends the server, so catch it."""
    url: str
    state_parts: list[Callable[[], JsonObject]] = field(default_factory=list)
    """Each adds its keys to `GET /api/state`."""
    runs: set[str] = field(default_factory=set)
    """The assistant's runs that are going on."""


async def _gateway(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


Here = Annotated[Gateway, Depends(_gateway)]


class Body(BaseModel):
    """A request's JSON, with keys in camel case. A mistyped key must not be passed over."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, extra="forbid", use_attribute_docstrings=True
    )


# Every fault becomes `{"error": text}`, and none quotes what was sent.

_READ_THEIR_OWN = ("/mcp", "/llm/")


class JsonReply(JSONResponse):
    def render(self, content: Json) -> bytes:
        # Escaped, since a tool's text may hold half a surrogate pair, which UTF-8 cannot carry.
        return json.dumps(content, separators=(",", ":")).encode()


def handle_errors(app: FastAPI) -> None:
    for kind in (RequestValidationError, HTTPException, SaysoError):
        app.add_exception_handler(kind, _reply)
    app.add_middleware(_contained)


async def _reply(_: Request, error: Exception) -> JsonReply:
    if isinstance(error, HTTPException):
        return JsonReply({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        return JsonReply({"error": " ".join(map(_sentence, error.errors()[:5]))}, 400)
    return JsonReply({"error": str(error)}, 503 if isinstance(error, StoreError) else 400)


def _sentence(fault: Json) -> str:
    if fault["type"] == "json_invalid" or fault["loc"] == ("body",):
        return "Send a JSON object, with the header `Content-Type: application/json`."
    return f"`{'.'.join(str(part)[:40] for part in fault['loc'][1:])}`: {fault['msg']}."


def _contained(app: ASGIApp) -> ASGIApp:
    checking = checked(app, lambda cause, status, _: JsonReply({"error": cause}, status))

    async def contained(scope: Scope, receive: Receive, send: Send) -> None:
        size, started = 0, False

        async def limited() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > MAX_MESSAGE_BYTES:
                raise HTTPException(413, TOO_LARGE)
            return message

        async def noted(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        declared = Headers(scope=scope).get("content-length", "")
        if declared.isdecimal() and int(declared) > MAX_MESSAGE_BYTES:
            return await JsonReply({"error": TOO_LARGE}, 413)(scope, receive, send)
        try:
            if scope["path"].startswith(_READ_THEIR_OWN):
                return await app(scope, limited, noted)
            return await checking(scope, receive, noted)
        except ClientDisconnect:
            return None
        except Exception as error:  # its text may hold a private value, so the server must not log it
            reply = JsonReply({"error": refusal_for(error, "The request failed").cause}, 500)
            return None if started else await reply(scope, receive, send)

    return contained
