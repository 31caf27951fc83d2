"""A consent graph, enforced through the real proxy."""

import json
import os
import shutil
import sys

import pytest

from tests.processes import tool

GRAPH = {
    "domains": {"notes": {"autonomous": ["get"], "requires_approval": ["add", "edit"], "blocked": ["wipe"]}}
}


@pytest.fixture
def notes(owner, request):
    # With notifications on, a request would start a dashboard.
    approvals = {"hold_seconds": 0, "notify": "title" in request.fixturenames}
    names = ("get", "add", "edit", "Wipe", "save", "get_all")
    server = owner.recorder("notes", *(tool(name, optional=["confidence"]) for name in names), tier="self")
    tools = [{"match": "notes.edit", "confidence": 0.9}, {"match": "notes.get_all", "action": "get"}]
    owner.policy(server, graph="../graph.json", tools=tools, approvals=approvals)
    (owner.folder / "graph.json").write_text(json.dumps(GRAPH), encoding="utf-8")
    return server


def tiers(owner):
    return [(entry["tool"], entry["action"]) for entry in owner.ledger() if entry["kind"] == "call"]


def test_silent_runs_under_its_own_name_or_a_mapped_one(owner, notes):
    client = owner.connect()
    client.text("notes_get")
    client.text("notes_get_all")
    assert tiers(owner) == [("notes.get", "SILENT"), ("notes.get_all", "SILENT")]


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("sh"), reason="stands in for notify-send")
@pytest.mark.parametrize(("name", "title"), [("edit", "let a call through"), ("Wipe", "blocked a call")])
def test_visible_tells_the_owner_afterwards_and_blocked_alerts_them(owner, notes, name, title):
    pipe, program = owner.folder / "shown", owner.folder / "notify-send"
    os.mkfifo(pipe)
    program.write_text(f'#!/bin/sh\necho "$@" > "{pipe}"\n', encoding="utf-8")
    program.chmod(0o755)
    owner.connect(PATH=f"{owner.folder}:{os.environ['PATH']}", DISPLAY=":99").call(f"notes_{name}")
    shown = pipe.read_text(encoding="utf-8")
    assert title in shown and f"notes.{name}" in shown
    assert notes.events("tool") == (["edit"] if name == "edit" else [])


@pytest.mark.parametrize("name", ["add", "save"])
def test_forced_asks_however_confident_the_agent_is(owner, notes, name):
    client = owner.connect()
    assert "APPROVAL_REQUIRED" in client.refusal(f"notes_{name}", confidence=1)
    assert notes.received == []
    owner.answer("allow_once")
    client.text(f"notes_{name}", confidence=1)
    assert tiers(owner) == [(f"notes.{name}", "FORCED")]


def test_blocked_never_reaches_the_upstream_in_any_letter_case(owner, notes):
    assert "TOOL_BLOCKED" in owner.connect().refusal("notes_Wipe")
    assert notes.received == owner.json("approvals", "list") == []


def test_an_edit_applies_at_once_and_a_broken_one_changes_nothing(owner, notes):
    client, path = owner.connect(), owner.folder / "graph.json"
    path.write_text(json.dumps({"domains": {"notes": {"blocked": ["get"]}}}), encoding="utf-8")
    assert "TOOL_BLOCKED" in client.refusal("notes_get")
    path.write_text('{\n  "domains": }', encoding="utf-8")
    assert "TOOL_BLOCKED" in client.refusal("notes_get")
    assert "graph.json:2:14" in client.stderr
    assert "graph.json:2:14" in owner.run("run", status=2).stderr


def test_boundary_delegation_and_decay_are_enforced_on_calls(bench):
    def domain(*autonomous):
        return {"domains": {"crm": {"autonomous": autonomous, "delegation_allowed": True}}}

    delegate = {"agent_id": "helper", "graph_path": "helper.json", "domains_allowed": ["crm"]}
    root = domain("get_a", "get_b") | {
        "boundary": {
            "allowed_endpoints": ["*.ours.example"],
            "allowed_tenants": ["t1"],
            "deny_cross_boundary": True,
        },
        "delegation": {"trusted_agents": [delegate]},
        "consent_decay": {"enabled": True},
    }
    for name, graph in (("root.json", root), ("helper.json", domain("get_a", "get_c"))):
        (bench.folder / name).write_text(json.dumps(graph), encoding="utf-8")
    sites = [{"id": "sites", "hosts": ["api.ours.example", "theirs.example"]}]
    bench.policy(graph=str(bench.folder / "root.json"), recipients=sites)
    assert bench.call("crm.get_a", {"url": "https://api.ours.example/", "tenant_id": "t1"}).code is None
    assert bench.ledger("call")[-1]["action"] == "VISIBLE"  # it has never been reviewed
    assert bench.call("crm.get_a", {"url": "https://theirs.example/"}).code == "TOOL_BLOCKED"
    assert bench.call("crm.get_a", {"tenant_id": "t2"}).code == "TOOL_BLOCKED"
    codes = [bench.call(f"crm.get_{letter}", agent="helper").code for letter in "abc"]
    assert codes == [None, "APPROVAL_REQUIRED", "APPROVAL_REQUIRED"]
    assert bench.write("helper.json", "{}").code == bench.write("root.json", "{}").code == "OWNER_ONLY"


def test_a_review_ends_decay_while_the_proxy_runs(owner, notes):
    overdue = GRAPH | {"consent_decay": {"enabled": True}, "last_reviewed": "2020-01-01"}
    (owner.folder / "graph.json").write_text(json.dumps(overdue), encoding="utf-8")
    client = owner.connect()
    client.text("notes_get")
    owner.run("graph", "review", "--graph", "graph.json")
    client.text("notes_get")
    assert tiers(owner) == [("notes.get", "VISIBLE"), ("notes.get", "SILENT")]


def test_a_call_outside_the_boundary_or_the_hand_off_never_reaches_the_upstream(owner, notes):
    fenced = GRAPH | {
        "boundary": {"allowed_tenants": ["ours"], "deny_cross_boundary": True},
        "delegation": {"trusted_agents": [{"agent_id": "helper", "graph_path": "graph.json"}]},
    }
    (owner.folder / "graph.json").write_text(json.dumps(fenced), encoding="utf-8")
    assert "domains_allowed" in owner.connect("--agent", "helper").refusal("notes_get", tenant="ours")
    client = owner.connect()
    assert "allowed_tenants" in client.refusal("notes_get", tenant="theirs")
    client.text("notes_get", tenant="ours")
    assert notes.received == [{"tenant": "ours"}]
