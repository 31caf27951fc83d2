"""An MCP server on stdio with ConsentGraph's one tool, `check_consent`. It advises, and enforces nothing."""

import json
import sys
from dataclasses import replace
from importlib.resources import files
from typing import Any

import anyio
import mcp_types
from mcp import MCPError
from mcp.server.lowlevel.server import Server
from mcp.server.stdio import stdio_server
from mcp_types import INVALID_PARAMS, CallToolRequestParams, CallToolResult, ListToolsResult, TextContent

from sayso import __version__
from sayso.errors import InputError, SaysoError
from sayso.graph.config import ConsentGraphConfig, from_environment, threshold_from_environment
from sayso.graph.consent import evaluate, read
from sayso.terms import JsonObject
from sayso.threads import in_thread

TOOL = mcp_types.Tool.model_validate_json((files(__package__) / "check_consent.json").read_bytes())


def serve(config: ConsentGraphConfig) -> None:
    """Serve one client until it closes stdin."""
    config = replace(config, confidence_threshold=threshold_from_environment())
    read(config)  # a graph that does not load stops start-up

    async def list_tools(*_: object) -> ListToolsResult:
        return ListToolsResult(tools=[TOOL])

    async def call_tool(_: object, params: CallToolRequestParams) -> CallToolResult:
        if params.name != TOOL.name:
            raise MCPError(INVALID_PARAMS, f"The only tool here is `{TOOL.name}`.")
        try:
            text, failed = json.dumps(await in_thread(_check, params.arguments or {}, config)), False
        except SaysoError as error:
            text, failed = f"No tier was given, so do not act. {error}", True
        return CallToolResult(content=[TextContent(type="text", text=text)], is_error=failed)

    async def run() -> None:
        server: Server[Any] = Server(
            "consentgraph", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool
        )
        server.middleware.clear()  # the SDK's own is telemetry
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(run)


def _check(arguments: JsonObject, config: ConsentGraphConfig) -> JsonObject:
    match arguments:
        case {"domain": str(domain), "action": str(action), "confidence": int() | float() as confidence}:
            if not isinstance(confidence, bool):
                return evaluate(domain, action, confidence, config)
    raise InputError("Give `domain` and `action` as text, and `confidence` as a number from 0 to 1.")


def main() -> None:
    try:
        serve(from_environment())
    except SaysoError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)


if __name__ == "__main__":
    main()
