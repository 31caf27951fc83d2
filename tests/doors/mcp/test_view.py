"""The MCP App of `sayso_show`, in a real browser, under the host's side of the MCP Apps SDK."""

import json
import re
import shutil
import subprocess

import pytest

from tests.processes import SERVERS, needs, tool
from tests.web.dashboard.browser import CHROMIUM, chromium

APPS = {"extensions": {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}}
EMAIL, PASSWORD = "ana.ruiz@post.example", "plum-Tree-91"
HOST = """async ([html, result]) => {
  const frame = Object.assign(document.createElement("iframe"), { sandbox: "allow-scripts" });
  document.body.append(frame);
  const bridge = new Apps.AppBridge(null, { name: "host", version: "1" }, { serverTools: {} });
  bridge.oncalltool = ({ name, arguments: given }) => callTool(name, given);
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: {} });
    await bridge.sendToolResult(result);
  };
  await bridge.connect(new Apps.PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.srcdoc = html;
}"""


def connect(owner, capabilities, opted_in):
    crm = owner.recorder("crm", tool("get_contact", reply=f"email: {EMAIL}\npassword: {PASSWORD}"))
    owner.policy(crm, agents={"local": {"show_in_chat": opted_in}})
    # As if a dashboard were starting, so that none is.
    (owner.home / "summoned").write_text("http://127.0.0.1:1", encoding="utf-8")
    return owner.connect(capabilities=capabilities)


def bundled_sdk(folder):
    modules = SERVERS / "node_modules"
    bundler, bundle = modules / "rolldown/bin/cli.mjs", folder / "sdk.js"
    needs(bundler.exists() and shutil.which("node"), "the MCP Apps SDK: `make servers`")
    source = modules / "@modelcontextprotocol/ext-apps/dist/src/app-bridge.js"
    words = [source, "--format", "iife", "--name", "Apps", "--platform", "browser", "--file", bundle]
    subprocess.run([shutil.which("node"), bundler, *words], check=True, capture_output=True)
    return bundle


def test_the_view_shows_values_but_no_hard_line_and_markup_stays_inert(owner):
    needs(CHROMIUM, "Chromium or Chrome")
    client = connect(owner, APPS, opted_in=True)
    assert client.tools()["sayso_view"]["_meta"]["ui"]["visibility"] == ["app"]
    uri = client.tools(for_tokens=True)["sayso_show"]["_meta"]["ui"]["resourceUri"]
    (view,) = client.request("resources/read", uri=uri)["result"]["contents"]
    markup = "![x](http://evil.example/a) <img src=http://evil.example/b onerror=alert(1)>"
    result = client.call("sayso_show", text=f"{client.text('crm_get_contact')}\n\n{markup}")
    named = {"id": re.search(r"id=(\w+)", json.dumps(result))[1], "key": "guessed"}
    assert client.call("sayso_view", **named)["isError"]
    named["key"] = re.search(r'key: "(\w+)"', view["text"])[1]
    assert client.call("sayso_call_tool", name="sayso_view", arguments=named)["isError"]
    assert EMAIL not in client.heard

    with chromium() as browser:
        page, requested = browser.new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        page.expose_function("callTool", lambda name, given: client.call(name, **given))
        page.add_script_tag(path=bundled_sdk(owner.folder))
        page.evaluate(HOST, [view["text"], result])
        frame = page.frame_locator("iframe")
        assert frame.locator(".value").inner_text() == EMAIL
        assert markup in frame.locator("main").inner_text() and frame.locator("img, a").count() == 0
    assert requested == [] and PASSWORD not in client.heard
    assert sum(entry["kind"] == "reveal" for entry in owner.ledger()) == 1


@pytest.mark.parametrize(("capabilities", "opted_in"), [(APPS, False), ({}, True)])
def test_there_is_no_view_without_both_the_opt_in_and_a_host_that_has_apps(owner, capabilities, opted_in):
    client = connect(owner, capabilities, opted_in)
    assert "sayso_view" not in client.tools() and "_meta" not in client.tools(for_tokens=True)["sayso_show"]
    assert "TOOL_UNKNOWN" in client.refusal("sayso_view", id="1", key="1")
