"""The MCP App that shows an answer of `sayso_show` inside the host's chat."""

from importlib.resources import files

from sayso.doors.mcp.hub import Hub
from sayso.firewall import token_tools
from sayso.terms import JsonObject

URI = "ui://sayso/answer"
_EXTENSION, _MEDIA_TYPE = "io.modelcontextprotocol/ui", "text/html;profile=mcp-app"
TOOL: JsonObject = {
    "name": "sayso_view",
    "description": "Only for Sayso's own view of an answer.",
    "inputSchema": {"type": "object", "properties": {"id": {"type": "string"}, "key": {"type": "string"}}},
    "annotations": {"readOnlyHint": True, "openWorldHint": False},
    "_meta": {"ui": {"resourceUri": URI, "visibility": ["app"]}},
}


def is_offered(hub: Hub) -> bool:
    """Whether the owner has opted in, and the host has MCP Apps, so that it keeps `TOOL` from the model."""
    extensions = hub.client.capabilities.get("extensions")
    has_apps = isinstance(extensions, dict) and _EXTENSION in extensions
    return has_apps and hub.firewall.policy.agent(hub.agent).show_in_chat


def with_view(tools: list[JsonObject]) -> list[JsonObject]:
    """Link `sayso_show` to the view, and add the tool that the view calls."""
    linked = {"_meta": {"ui": {"resourceUri": URI}}}
    return [*(tool | linked if tool["name"] == token_tools.SHOW else tool for tool in tools), TOOL]


def resource(hub: Hub) -> JsonObject:
    page = (files(__package__) / "view.html").read_text("utf-8")
    page = page.replace('"KEY"', f'"{token_tools.view_key(hub.firewall, hub.agent)}"')
    meta = {"ui": {"permissions": {"clipboardWrite": {}}, "prefersBorder": True}}
    return {"contents": [{"uri": URI, "mimeType": _MEDIA_TYPE, "text": page, "_meta": meta}]}


def result(hub: Hub, arguments: JsonObject) -> JsonObject:
    """Answer the view's call. The values are in `_meta`, since hosts hand the rest of a result to models."""
    html = token_tools.for_the_chat(
        hub.firewall, hub.agent, str(arguments.get("id")), str(arguments.get("key"))
    )
    if html is None:
        return {"content": [{"type": "text", "text": "Sayso has no such answer to show."}], "isError": True}
    return {"content": [{"type": "text", "text": "Shown."}], "_meta": {"sayso/html": html}}
