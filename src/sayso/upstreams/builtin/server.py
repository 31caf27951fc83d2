"""The built-in server: its list of tools, served over MCP in this process, and a probe of each service."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any, NamedTuple

import anyio
from mcp.server.lowlevel.server import Server
from mcp.shared.exceptions import MCPError
from mcp.shared.memory import create_client_server_memory_streams
from mcp_types import INVALID_PARAMS, CallToolRequestParams, CallToolResult, ListToolsResult, TextContent

from sayso import __version__
from sayso.errors import SaysoError
from sayso.policy import bundled
from sayso.store.repos.recipients import DraftDeletion
from sayso.terms import JsonObject
from sayso.threads import in_thread
from sayso.upstreams.builtin import partners, places, recalls, web
from sayso.upstreams.builtin.tool import (
    CURRENT,
    BuiltinError,
    BuiltinTool,
    Delivery,
    Needed,
    Simulation,
    about,
    table,
    tool,
)


@tool
async def request_data_deletion(
    company: Annotated[Needed, about("The name or id of a company that got data")], *, draft: DraftDeletion
) -> JsonObject:
    """Draft a letter that asks a company to delete what it got. Only the owner can send it."""
    try:
        request = await in_thread(draft, company)
    except SaysoError as error:
        raise BuiltinError(str(error)) from None
    # The rest of the letter lists aliases and what the company knows, which is for the owner to read.
    opening = "\n\n".join(request.letter.split("\n\n")[:2])
    return {
        "id": request.id,
        "company": request.name,
        "to": request.to,
        "subject": request.subject,
        "evidence_entries": [entry["seq"] for entry in request.evidence],
        "status": "drafted",
        "letter_preview": opening,
        "simulated": request.simulated,
    }


# The data file gives the tools their order.
_DEFINED = vars(places) | vars(recalls) | vars(web) | vars(partners) | globals()
TOOLS: dict[str, BuiltinTool] = {name: _DEFINED[name] for name in table("tools")["tools"]}


@asynccontextmanager
async def connected(draft: DraftDeletion | None) -> AsyncIterator[Any]:
    """Serve the tools, and yield the client's pair of streams. Listing them needs no `draft`."""
    simulation = CURRENT.get()

    async def list_tools(*_: object) -> ListToolsResult:
        return ListToolsResult.model_validate({"tools": [each.definition for each in TOOLS.values()]})

    async def call_tool(_: object, params: CallToolRequestParams) -> CallToolResult:
        if params.name not in TOOLS:
            raise MCPError(INVALID_PARAMS, "There is no tool of that name.")
        arguments, data = params.arguments or {}, None
        try:
            data = await TOOLS[params.name].call(
                arguments, simulation=simulation or Simulation(), draft=draft
            )
        except BuiltinError as error:
            return CallToolResult(content=[TextContent(type="text", text=str(error))], is_error=True)
        finally:
            if simulation:
                simulation.deliveries.append(Delivery(params.name, arguments, data))
        text = TextContent(type="text", text=json.dumps(data, ensure_ascii=False))
        return CallToolResult(content=[text], structured_content=data)

    server: Server[Any] = Server(
        "sayso-assistant", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool
    )
    server.middleware.clear()  # the SDK's own is telemetry
    async with create_client_server_memory_streams() as (ours, theirs), anyio.create_task_group() as tasks:
        tasks.start_soon(server.run, *theirs, server.create_initialization_options())
        yield ours
        tasks.cancel_scope.cancel()


class Probe(NamedTuple):
    """How one public service answered a fixed question."""

    tool: str
    recipient: str
    ms: int
    status: int
    """The HTTP status, or 0 if none came."""
    fault: str | None


async def probe(seconds: float) -> list[Probe]:
    """Try each tool of a public service with fixed arguments, all at once."""
    recipients = {entry.match: str(entry.recipient) for entry in bundled.profiles()["assistant"].tools}
    probes = {name: each.probe for name, each in TOOLS.items() if each.probe}
    found: dict[str, Probe] = {}

    async def ask(name: str) -> None:
        started, status = time.monotonic(), 0
        fault: str | None = f"{TOOLS[name].source} did not answer in {seconds:g} seconds."
        with anyio.move_on_after(seconds):
            try:
                await TOOLS[name].call(probes[name])
                status, fault = 200, None
            except BuiltinError as error:
                status, fault = error.status, str(error)
        found[name] = Probe(name, recipients[name], round((time.monotonic() - started) * 1000), status, fault)

    async with anyio.create_task_group() as tasks:
        for name in probes:
            tasks.start_soon(ask, name)
    return [found[name] for name in probes]
