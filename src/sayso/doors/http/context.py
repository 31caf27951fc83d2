"""What every HTTP route shares: its context, its request bodies and its error replies."""

import json
from dataclasses import dataclass
from typing import Annotated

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
from sayso.owner import Owner
from sayso.terms import Json


@dataclass(frozen=True)
class Gateway:
    """All that an agent's route can reach."""

    firewall: Firewall
    owner: Owner
    router: Router


async def gateway_of(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


AtGateway = Annotated[Gateway, Depends(gateway_of)]


class Body(BaseModel):
    """A request's JSON, with keys in camel case. A mistyped key must not be passed over."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, extra="forbid", use_attribute_docstrings=True
    )


_READ_THEIR_OWN = ("/mcp", "/llm/")


class JsonReply(JSONResponse):
    """A JSON response in ASCII."""

    def render(self, content: Json) -> bytes:
        # Escaped, since a tool's text may hold half a surrogate pair, which UTF-8 cannot carry.
        return json.dumps(content, separators=(",", ":")).encode()


def handle_errors(app: FastAPI) -> None:
    """Turn each error into `{"error": text}`, which never quotes what was sent."""
    for kind in (RequestValidationError, HTTPException, SaysoError):
        app.add_exception_handler(kind, _reply)
    app.add_middleware(_contained)


async def _reply(_: Request, error: Exception) -> JsonReply:
    if isinstance(error, HTTPException):
        return JsonReply({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        return JsonReply({"error": " ".join(map(_sentence, error.errors()[:5]))}, 400)
    return JsonReply({"error": str(error)}, 503 if isinstance(error, StoreError) else 400)


def _sentence(error: Json) -> str:
    if error["type"] == "json_invalid" or error["loc"] == ("body",):
        return "Send a JSON object, with the header `Content-Type: application/json`."
    return f"`{'.'.join(str(part)[:40] for part in error['loc'][1:])}`: {error['msg']}."


def _contained(app: ASGIApp) -> ASGIApp:
    """Wrap an app so that oversized bodies are refused, and no exception reaches the server's log."""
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
