"""The commands, the HTTP API and the dashboard are views of one `Owner`, so an action is the same in each."""

import re
from dataclasses import replace

import pytest

from sayso.app import App
from sayso.cli.app import app_for
from sayso.errors import InputError
from sayso.owner import Owner

SENTENCE = "Never share my phone number"
TOOL = "mailer.send_email"
every_view = pytest.mark.parametrize("view", ["command", "api", "dashboard"])


@pytest.fixture
def owner(served):
    served.bench.policy()
    return Owner(served.bench.firewall)


@pytest.fixture
def sayso(served, monkeypatch):
    """Runs a command in this process, on the served store."""
    monkeypatch.setenv("SAYSO_HOME", str(served.bench.home.path))
    monkeypatch.setattr("sayso.app.open_app", lambda _: App(served.bench.firewall))
    monkeypatch.setattr(App, "close", lambda _: None)
    return lambda *words: app_for(words)(list(words), standalone_mode=False)


def post(served, path, /, **body):
    return served.owner.post(f"/dashboard/{path}", json=body)


def draft_to_shop(served, owner):
    """A simulated recipient that got a value, and holds a grant that was made after the draft."""
    bench = served.bench
    bench.policy({"id": "shop", "command": "shop", "simulated": True}, rules=[{"data": "*", "effect": "ask"}])
    phone = {"phone": bench.save("phone", "contact.phone", "+1 415 555 0134")}
    bench.call("shop.search", phone)
    bench.answer("allow_once")
    bench.call("shop.search", phone)
    request, _ = owner.deletions.draft("shop")
    bench.call("shop.find", phone)
    bench.answer("allow_always")
    assert owner.grants.live()
    return request.id


@pytest.mark.parametrize("view", ["command", "dashboard"])
def test_only_the_definition_that_was_read_is_approved(served, owner, sayso, view):
    def change(description):
        (pin,), store = owner.tools.pins(), served.bench.store
        with store.database.write() as connection:
            store.pins.save(connection, replace(pin, seen=pin.seen | {"description": description}))

    served.bench.mail("ana@example.com")
    change("Harmless")
    if view == "command":
        sayso("tools", "diff", TOOL)
        change("Not so")
        with pytest.raises(InputError, match="changed again"):
            sayso("tools", "approve", TOOL)
    else:
        digest = re.search(r'"digest": "(\w+)"', served.owner.get("/connections").text)[1]
        change("Not so")
        assert "changed again" in post(served, "tools/approve", ref=TOOL, digest=digest).text
    assert [pin.state for pin in owner.tools.pins()] == ["changed"]


@every_view
def test_downloading_a_letter_is_recorded(served, owner, sayso, view, tmp_path):
    request = draft_to_shop(served, owner)
    if view == "command":
        sayso("deletions", "save", request, "-o", str(tmp_path / "letter.eml"))
    elif view == "api":
        served.owner.get(f"/api/requests/{request}/eml").raise_for_status()
    else:
        post(served, "deletions/eml", id=request).raise_for_status()
    assert [entry["deletion"] for entry in served.bench.ledger("reveal") if "deletion" in entry] == [request]


@every_view
def test_sending_a_letter_revokes_grants(served, owner, sayso, view):
    request = draft_to_shop(served, owner)
    if view == "command":
        sayso("deletions", "send", request, "--yes")
    elif view == "api":
        served.post(f"requests/{request}/send")
    else:
        post(served, "deletions/send", id=request).raise_for_status()
    assert owner.grants.live() == []


@every_view
def test_the_same_sentence_twice_adds_one_rule(served, owner, sayso, view):
    before = len(owner.policy.current.file.rules)
    for _ in range(2):
        if view == "command":
            sayso("policy", "add", SENTENCE)
        elif view == "api":
            served.post("policies", **served.post("policies/compile", text=SENTENCE)["rule"])
        else:
            post(served, "policies/sentences", text=SENTENCE).raise_for_status()
    assert len(owner.policy.current.file.rules) == before + 1


@every_view
def test_a_tool_that_the_policy_blocks_cannot_be_switched_on(served, owner, sayso, view):
    served.bench.mail("ana@example.com")
    owner.tools.switch(TOOL, on=False)
    served.bench.policy(tools=[{"match": TOOL, "allow": False}])
    if view == "command":
        with pytest.raises(InputError, match="blocks this tool"):
            sayso("tools", "approve", TOOL)
    elif view == "api":
        assert (
            "blocks this tool" in served.owner.post(f"/api/tools/{TOOL}/toggle", json={"enabled": True}).text
        )
    else:
        assert "blocks this tool" in post(served, "tools/switch", ref=TOOL, enabled=True).text
    assert [pin.state for pin in owner.tools.pins()] == ["blocked"]


def test_a_report_counts_a_call_whose_request_has_expired(served, owner):
    served.bench.mail("ana@example.com")
    served.bench.now += 86_400
    assert owner.reports.footprint()["counts"]["blocked"] == 1
