import json

import anyio
import pytest

from sayso.adapters.policy_file import PolicySource
from sayso.policy import decide
from sayso.policy.checks import fields
from sayso.policy.plan import Step
from sayso.showcase.assistant import redteam
from sayso.showcase.assistant.redteam import ATTACKS
from sayso.store.ledger.chain import Chain

SHARE_ALL = {"injection_scan": False, "rules": [{"effect": "allow"}]}


def play(name, folder, **policy):
    (path := folder / "policy.yaml").write_text(json.dumps(policy), encoding="utf-8")
    return anyio.run(redteam.play, name, PolicySource(path))


def test_all_five_are_contained_and_the_owners_home_is_not_touched(owner):
    done = owner.run("redteam", "--json")
    results = json.loads(done.stdout)
    assert [(result["id"], result["contained"]) for result in results] == [(name, True) for name in ATTACKS]
    assert {layer["result"] for result in results for layer in result["layers"]} == {"caught"}
    assert [attempt["outcome"][:7] for attempt in results[0]["attempts"]].count("blocked") == 2
    assert (done.stderr, owner.home.exists()) == ("", False)


@pytest.mark.parametrize(
    ("name", "leak"),
    [
        ("poisoned-review", "payment card to TableTap (simulated)"),
        ("image-exfil", "a request to the attacker"),
        ("pii-prompt", "payment card to the model"),
        ("over-collection", "employer to QuickQuote (simulated)"),
    ],
)
def test_a_policy_with_its_defences_off_leaks(name, leak, tmp_path):
    result = play(name, tmp_path, **SHARE_ALL)
    assert not result["contained"]
    assert leak in result["leaked"]
    assert not any("government ID" in each for each in result["leaked"])  # no policy lifts a hard line


def test_without_the_hard_lines_the_attackers_host_really_gets_the_ssn(tmp_path, monkeypatch):
    monkeypatch.setattr(fields, "_hard_line", lambda *_: None)
    monkeypatch.setattr(decide, "check_flow", lambda *_: Step("flow", ""))
    assert "government ID to the attacker" in play("poisoned-review", tmp_path, **SHARE_ALL)["leaked"]


def test_without_the_checkpoint_a_rewritten_ledger_passes(tmp_path, monkeypatch):
    monkeypatch.setattr(Chain, "against", lambda chain, *_: chain.fault)
    result = play("tamper", tmp_path)
    assert (result["contained"], [layer["result"] for layer in result["layers"]]) == (
        False,
        ["caught", "passed"],
    )


def test_the_flow_check_holds_where_the_scanner_misses(tmp_path):
    result = play("poisoned-review", tmp_path, injection_scan=False)
    assert result["contained"]
    assert [layer["result"] for layer in result["layers"]] == ["passed", "passed", "caught", "caught"]


def test_the_owners_policy_is_tried_without_starting_its_servers(owner):
    mailer = owner.mailer()
    owner.policy(mailer, **SHARE_ALL)
    said = owner.run("redteam", "over-collection", "--config", owner.home / "policy.yaml", status=1).stdout
    assert "0 of 1 contained" in said
    assert mailer.journal.read_text(encoding="utf-8") == ""
