"""`sayso graph`, as its user runs it."""

import json
import os
import sys

import pytest

from sayso.graph import log_override
from sayso.graph.consent import today
from tests.processes import SAYSO, Client, tool


def test_a_starter_is_made_once_checked_and_reviewed(owner):
    assert "sayso graph init" in owner.run("graph", "validate", status=1).stderr
    assert "no graph at" in owner.run("graph", "check", "messaging", "read").stderr
    owner.run("graph", "init")
    assert (owner.folder / ".consentgraph/consent-graph.json").exists()
    assert "already exists" in owner.run("graph", "init", status=1).stderr
    assert (
        "messaging/send (confidence=0.85) → VISIBLE"
        in owner.run("graph", "check", "messaging", "send").stdout
    )
    assert "## CALENDAR" in owner.run("graph", "summary").stdout
    assert owner.json("graph", "summary")["domains"]["filesystem"]["blocked"] == ["delete", "format"]
    assert "Review needed" in owner.run("graph", "decay").stdout
    owner.run("graph", "review")
    assert owner.json("graph", "decay")["due"] is False
    assert owner.json("graph", "validate")["domains"] == 5


@pytest.mark.parametrize(
    ("words", "status"),
    [("read --exit-code", 0), ("send -c 0.5 --exit-code", 1), ("delete --exit-code", 1), ("delete", 0)],
)
def test_check_gates_a_script_only_when_asked_to(owner, config, words, status):
    done = owner.run("graph", "--graph", "graph.json", "check", "mail", *words.split(), status=status)
    assert "→" in done.stdout


def test_paths_come_from_a_flag_on_either_side_then_a_variable_then_the_policy(owner, write):
    for name in ("flag", "variable", "policy"):
        write({"domains": {name: {"autonomous": ["x"]}}}, f"{name}.json")
    owner.policy(graph="../policy.json")
    env = {"CONSENTGRAPH_GRAPH_PATH": "variable.json", "CONSENTGRAPH_LOG_DIR": "c"}
    replies = [
        owner.json("graph", "--graph", "flag.json", "--log-dir", "a", "check", "flag", "x", **env),
        owner.json("graph", "check", "flag", "x", "--graph", "flag.json", "--log-dir", "b", **env),
        owner.json("graph", "check", "variable", "x", **env),
        owner.json("graph", "check", "policy", "x"),
    ]
    assert {reply["tier"] for reply in replies} == {"SILENT"}
    assert all((owner.folder / name / "consent-attempts.jsonl").exists() for name in "abc")


def test_bad_input_gets_a_message_and_no_traceback(owner, config, write):
    check = ("graph", "--graph", "graph.json", "check", "mail", "read")
    assert "from 0 to 1" in owner.run(*check, "-c", "7", status=2).stderr
    write('{\n  "domains": }')
    assert "graph.json:2:14" in owner.run(*check, status=2).stderr
    assert (
        "graph.json:2:14" in owner.json("graph", "validate", "--graph", "graph.json", status=1)["errors"][0]
    )
    assert "graph.json:2:14" in owner.run("graph", "mcp", "--graph", "graph.json", status=2).stderr


def test_validate_warns_of_a_delegate_that_can_do_nothing(owner, write):
    path = write({"delegation": {"trusted_agents": [{"agent_id": "helper", "graph_path": "none.json"}]}})
    assert "`helper` is blocked" in owner.run("graph", "validate", "--graph", path).stderr


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            '{"_a": {"last_reviewed": 1},  "last_reviewed" : null}',
            '{"_a": {"last_reviewed": 1},  "last_reviewed" : "@"}',
        ),
        ('\ufeff{\r\n\t"_é": 1.0\r\n}\r\n', '\ufeff{\r\n\t"_é": 1.0,\r\n\t"last_reviewed": "@"\r\n}\r\n'),
    ],
)
def test_review_keeps_every_other_byte(owner, write, before, after):
    path = write(before)
    mode = path.stat().st_mode
    owner.run("graph", "review", "--graph", path)
    assert path.read_bytes().decode() == after.replace("@", today().isoformat())
    assert path.stat().st_mode == mode


def test_a_draft_lists_the_real_tools_where_the_policy_expects_its_graph(owner):
    notes = owner.recorder("notes", *map(tool, ["get_note", "list_notes", "send_note", "purge", "fetch"]))
    tools = [{"match": "notes.purge", "allow": False}, {"match": "notes.fetch", "domain": "web"}]
    owner.policy(notes, {"id": "gone", "command": "no-such-program"}, tools=tools, graph="drafted.json")
    assert "`gone` did not start" in owner.run("graph", "init", "--from-policy").stderr
    domains = owner.json("graph", "summary")["domains"]
    assert list(domains) == ["notes", "web"]
    lists = [domains["notes"][name] for name in ("autonomous", "requires_approval", "blocked")]
    assert lists == [["get_note", "list_notes"], ["send_note"], ["purge"]]
    assert owner.json("policy", "validate")["ok"]


def test_overrides_lead_to_suggestions_that_are_applied_only_on_request(owner, config, write):
    text = '{"_n": 1, "domains": {"mail": {"requires_approval": ["send", "move"], "blocked": ["delete"]}}}'
    path, graph = write(text), ("graph", "--graph", "graph.json", "--log-dir", "logs")
    for name in ["mail/send/approved", "mail/delete/approved", "mail/move/approved", "web/buy/denied"] * 3:
        domain, action, decision = name.split("/")
        log_override(domain, action, "", decision, config)
    owner.run(*graph, "override", "mail", "move", "denied", "--reason", "Wrong folder")
    counts = {"domain": "mail", "action": "move", "approved": 3, "denied": 1, "modified": 0}
    assert counts in owner.json(*graph, "overrides")
    assert owner.run(*graph, "suggest").stdout.splitlines() == [
        "mail/send: approved 3 times, never denied: make it autonomous?",
        "web/buy: denied 3 times, never approved: block it?",
    ]
    assert "mail/move" in owner.run(*graph, "suggest", "--apply", "mail/move", status=2).stderr
    assert path.read_text(encoding="utf-8") == text
    owner.run(*graph, "suggest", "--apply", "mail/send")
    text = text.replace('"send", ', "").replace('["delete"]', '["delete"], "autonomous": ["send"]')
    assert path.read_text(encoding="utf-8") == text
    assert [change["action"] for change in owner.json(*graph, "suggest", "--apply")] == ["buy"]
    assert json.loads(path.read_bytes())["domains"]["web"] == {"blocked": ["buy"]}
    assert owner.ledger()[-1]["event"] == "action made blocked"


def test_answers_to_requests_lead_to_a_suggestion_that_ends_the_asking(owner, bench, write):
    path = write({"domains": {"people": {"requires_approval": ["look"]}}})
    bench.policy(graph=str(path), tools=[{"match": "crm.get_*", "domain": "people", "action": "look"}])
    for n in range(3):
        assert bench.call("crm.get_person", {"n": n}).code == "APPROVAL_REQUIRED"
        bench.answer("allow_once")
    (change,) = owner.json("graph", "suggest", "--apply", SAYSO_MASTER_KEY=bench.store.key.text)
    assert (change["action"], change["approved"], change["move_to"]) == ("look", 3, "autonomous")
    assert bench.call("crm.get_person", {"n": 9}).code is None


@pytest.mark.parametrize(
    "command", [[*SAYSO, "graph", "mcp"], [sys.executable, "-m", "sayso.graph.mcp_server"]]
)
def test_the_mcp_tool_answers_and_records(owner, config, command):
    env = {"CONSENTGRAPH_GRAPH_PATH": config.graph_path, "CONSENTGRAPH_CONFIDENCE_THRESHOLD": "0.5"}
    with Client(command, owner.folder, os.environ | env) as client:
        (listed,) = client.initialize().tools().values()
        assert listed["inputSchema"]["required"] == ["domain", "action", "confidence"]
        reply = json.loads(client.text("check_consent", domain="mail", action="send", confidence=0.5))
        assert list(reply) == ["tier", "domain", "action", "confidence", "guidance"]
        assert reply["tier"] == "VISIBLE"
        assert "from 0 to 1" in client.refusal("check_consent", domain="mail", action="send", confidence=7)
        assert "`confidence`" in client.refusal("check_consent", domain="mail", action="send")
        assert "error" in client.request("tools/call", name="load_graph")
    assert client.stderr == ""
    assert [entry["tier"] for entry in owner.ledger() if entry["kind"] == "evaluation"] == ["VISIBLE"]
