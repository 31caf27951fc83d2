import json

from tests.processes import tool


def test_a_sentence_is_shown_saved_beside_the_comments_and_applied(owner):
    owner.run("init")
    path = owner.home / "policy.yaml"
    before = path.read_text(encoding="utf-8")
    sentence = "Never share my location with commercial apps"
    rule = {"data": "location.precise", "to": "partner", "effect": "deny"}
    assert owner.json("policy", "compile", sentence) == rule
    assert "frobnicate" in owner.run("policy", "add", "Never frobnicate my phone", status=2).stderr
    assert path.read_text(encoding="utf-8") == before
    assert "Reading: " in owner.run("policy", "add", sentence).stdout
    owner.run("policy", "add", "Never let the AI see my medications")
    after = path.read_text(encoding="utf-8")
    assert set(before.splitlines()) <= set(after.splitlines())
    assert "already" in owner.run("policy", "add", sentence).stderr
    assert path.read_text(encoding="utf-8") == after
    report = owner.json("policy", "simulate", "--data", "location.precise", "--to", "partner")
    assert (report["effect"], report["rule"]["id"], report["beat"][0]["id"]) == (
        "deny",
        "rules[0]",
        "location-partner",
    )


def test_explain_shows_every_check_and_sends_nothing(owner):
    mailer = owner.recorder("mailer", tool("send_email", ["to", "body"]))
    owner.policy(mailer)
    arguments = json.dumps({"to": "ana@example.com", "body": "Call +1 415 555 0142"})
    report = owner.json("explain", "mailer.send_email", "--args", arguments)
    results = {check["check"]: check["result"] for check in report["checks"]}
    assert (report["decision"], results["fields"], results["flow"], results["budget"]) == (
        "ask",
        "ask",
        "ask",
        "go",
    )
    assert report["fields"][1]["rule"]["id"] == "contact-alias"
    assert "capability send, from its name" in owner.run("explain", "mailer.send_email").stdout
    assert "Did you mean `send_email`" in owner.run("explain", "mailer.send_mail", status=2).stderr
    guessed = owner.json("explain", "mailer.send_email", "--args", '{"to": "<vg:EMAIL:AAAAAAAAAAAA>"}')
    assert (guessed["decision"], guessed["reason"]) == ("refuse", "TOKEN_UNKNOWN")
    assert mailer.received == [] and owner.json("approvals", "list") == []


def test_hosts_are_verified_listed_and_revoked(owner):
    owner.run("recipients", "verify", "https://API.example/v1", "--tier", "open-data")
    assert owner.json("recipients") == [{"id": "api.example", "tier": "open-data", "source": "verified"}]
    assert (
        owner.json("policy", "simulate", "--data", "contact.email", "--to", "api.example")["effect"] == "ask"
    )
    owner.run("recipients", "verify", "api.example", "--tier", "self", status=2)
    owner.run("recipients", "revoke", "api.example")
    assert owner.json("recipients", "list") == []


def test_a_stand_in_is_listed_without_its_value_and_revoked(owner):
    shop = owner.recorder("shop", tool("create_booking", ["email"]))
    alias = {"data": "contact.email", "effect": "minimize", "as": "alias"}
    owner.policy(
        shop,
        rules=[alias],
        grants=[{"to": "shop", "action": "write"}],
        stand_ins={"email": {"domain": "me.example"}},
    )
    owner.run("vault", "add", "email", "--type", "contact.email", stdin="me@example.com")
    owner.connect().text("shop_create_booking", email="{{vault:email}}")
    (issued,) = owner.json("stand-ins")
    assert (issued["recipient"], issued["state"], issued["value"]) == ("shop", "live", "••••")
    assert shop.received[0]["email"] in owner.on_terminal("stand-ins")
    owner.run("stand-ins", "revoke", issued["id"])
    assert owner.json("stand-ins", "list")[0]["state"] == "revoked"


def test_explain_knows_a_coding_agents_own_tools(owner):
    owner.policy(tools=[{"match": "built-in-search.*", "allow": False}])
    shell = owner.json("explain", "built-in.Bash", "--args", '{"command": "ls"}')
    assert (shell["capability"], shell["decision"]) == ("exec", "go")
    read = owner.json("explain", "built-in.Read", "--args", json.dumps({"file_path": str(owner.home / "x")}))
    assert read["reason"] == "OWNER_ONLY"
    assert owner.json("explain", "built-in.WebFetch")["addressing_arguments"] == ["url"]
    search = owner.json("explain", "built-in.WebSearch")
    assert (search["tool"], search["reason"]) == ("built-in-search.WebSearch", "TOOL_BLOCKED")
    assert "`built-in.TOOL`" in owner.run("explain", "built-in", status=2).stderr
