"""HTTP and SSE, in front and behind."""

import subprocess
import sys
from pathlib import Path

import anyio
import httpx
import pytest
from mcp import Client
from mcp.client.sse import sse_client

from tests.processes import SAYSO, TOKEN, text_of, tool

ROOT = {"PYTHONPATH": str(Path(__file__).parents[3])}
REMOTE = """
import sys
from mcp.server.mcpserver import MCPServer
from tests.loopback import serve
server = MCPServer("remote", log_level="CRITICAL")
server.add_tool(lambda: "ana@example.com " + "word " * 300_000, name="get")
serve(lambda _: server.sse_app() if sys.argv[1] == "/sse" else server.streamable_http_app(), sys.argv[1])
"""
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    },
}


def post(url, message=HELLO, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    accept = {"accept": "application/json, text/event-stream"}
    return httpx.post(url, json=message, headers=accept | headers, timeout=60, trust_env=False)


@pytest.mark.parametrize(("transport", "path"), [("http", "/mcp"), ("sse", "/sse")])
def test_each_transport_works_on_both_sides(owner, transport, path):
    owner.policy(
        {"id": "s", "url": owner.start(sys.executable, "-c", REMOTE, path, **ROOT), "transport": transport}
    )
    url = owner.start(*SAYSO, "run", "--transport", transport, "--port", 0, "--open-to-local")

    async def use():
        async with Client(sse_client(url, max_sse_event_size=None) if transport == "sse" else url) as client:
            return (await client.call_tool("s_get", {})).content[0].text

    assert TOKEN.match(text := anyio.run(use)) and len(text) > 1_500_000


def test_only_an_agent_with_a_key_comes_in_and_only_to_its_own_connection(owner):
    owner.policy(owner.recorder("s", tool("get")))
    key, other = (f"Bearer {owner.run('agents', 'add', name).stdout.strip()}" for name in ("bot", "other"))
    url = owner.start(*SAYSO, "run", "--transport", "http", "--port", 0)
    assert post(url).status_code == post(url, authorization=key + "0").status_code == 401
    assert post(url, authorization=key, origin="https://evil.example").status_code == 403
    assert post(url, authorization=key, host="evil.example").status_code == 403
    session = post(url, authorization=key).headers["mcp-session-id"]
    call = {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "s_get"}}
    assert post(url, call, authorization=other, mcp_session_id=session).status_code == 404
    assert '"result"' in post(url, call, authorization=key, mcp_session_id=session).text
    assert {entry["agent"] for entry in owner.ledger() if entry["kind"] == "call"} == {"bot"}
    owner.run("agents", "revoke", "bot")
    assert post(url, call, authorization=key, mcp_session_id=session).status_code == 401
    assert key.split()[1].encode() not in owner.everything_stored()


def test_s3_a_login_is_refreshed_silently_until_its_grant_is_revoked(owner):
    url = owner.start(sys.executable, "-m", "tests.oauth_server", **ROOT)
    owner.policy({"id": "s", "url": url})
    client = owner.connect()
    assert "sayso login s" in client.hello["instructions"]

    browserless = "import webbrowser; webbrowser.open = bool; from sayso.cli import main; main()"
    with subprocess.Popen([sys.executable, "-c", browserless, "login", "s"], stderr=subprocess.PIPE) as login:
        httpx.get(login.stderr.readline().split()[-1].decode(), follow_redirects=True, trust_env=False)
    assert login.returncode == 0

    def refreshes_after_ending(what, client):
        post(url.replace("/mcp", f"/end/{what}"))
        return text_of(client.call("s_get_refreshes"))

    counts = [int(refreshes_after_ending("token", c)) for c in (client, client, owner.connect())]
    assert counts[0] < counts[1] < counts[2] and b"oauth-" not in owner.everything_stored()
    assert "sayso login s" in refreshes_after_ending("grant", client)
