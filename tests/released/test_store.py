"""A store that a release made opens, and everything in it still works."""

import json

import pytest

from sayso import Firewall, Question, RefusedError, TokenError
from tests.released.facts import RELEASES, recorded
from tests.released.home import Home
from tests.released.record import SAVED
from tests.released.upstream import CUSTOMER

BODY, EXACT = "Ask {{vault:name}} today.", f"Ask {SAVED['name'][1]} today."


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def held(release):
    return recorded(release, "held")


@pytest.fixture
def empty_home(held, tmp_path):
    with Home(tmp_path, held["test_master_key"]) as home:
        yield home


@pytest.fixture
def home(empty_home, release):
    empty_home.unpack(release)
    return empty_home


@pytest.fixture
def firewall(home):
    with Firewall() as firewall:
        yield firewall


def mail(firewall, to):
    return firewall.call("shop.send_email", {"to": to, "body": BODY})


def test_its_tokens_restore_and_the_same_values_get_them_again(firewall, held):
    tokens = {key: held[key] for key in CUSTOMER}
    assert firewall.restore(tokens) == CUSTOMER
    assert firewall.mask(CUSTOMER) == tokens
    for key, (_, value) in SAVED.items():
        assert firewall.restore(token := "{{vault:" + key + "}}") == value
        assert firewall.mask(value) == token


def test_its_grant_applies_to_a_client_on_stdio(home, held):
    with home.mcp("run", "--only", "shop") as request:
        result = request("tools/call", name="send_email", arguments={"to": held["email"], "body": f"{BODY}!"})
    assert not result.get("isError"), result
    assert home.arrivals() == [{"to": CUSTOMER["email"], "body": f"{EXACT}!"}]


def test_its_alias_is_used_again_and_no_other_is_made(firewall, home, held):
    before = len(home.rows())
    assert firewall.call("shop.get_table", {"contact": "{{vault:email}}"}).ok
    assert home.arrivals() == [{"contact": held["alias"]}]
    assert "stand-in" not in [json.loads(entry)["kind"] for _, entry, _ in home.rows(before)]


def test_its_pending_request_is_listed_and_can_be_answered(firewall, home, held):
    assert [request["id"] for request in home.spawn("approvals", "list", "--json").json] == [held["pending"]]
    assert home.spawn("approvals", "answer", held["pending"], "allow_once").code == 0
    assert mail(firewall, "dara@fennick-mills.net").verdict == "consented"
    assert home.arrivals() == [{"to": "dara@fennick-mills.net", "body": EXACT}]


def test_its_waiting_answer_is_spent_by_the_repeated_call(firewall, home):
    assert mail(firewall, "bram@fennick-mills.net").verdict == "consented"
    assert mail(firewall, "bram@fennick-mills.net").code == "APPROVAL_REQUIRED"
    assert home.arrivals() == [{"to": "bram@fennick-mills.net", "body": EXACT}]


def test_its_waiting_minimize_sends_the_smaller_form(firewall, home):
    assert mail(firewall, "cleo@fennick-mills.net").verdict == "consented"
    assert home.arrivals() == [{"to": "cleo@fennick-mills.net", "body": "Ask Y. K. today."}]


def test_the_objects_that_a_program_gets_keep_their_attributes(home):
    asked = []

    def ask(question):
        asked.append(question)
        return "deny"

    with Firewall(ask=ask) as firewall:
        guarded = firewall.tool("shop", raises=True, name="send_note")(lambda to, body: "Sent.")
        with pytest.raises(RefusedError) as refusal:
            guarded("eli@fennick-mills.net", BODY)
        with pytest.raises(TokenError) as error:
            firewall.restore("{{vault:absent}}")
        assert firewall.agent == "local"
    assert (refusal.value.code, error.value.code) == ("APPROVAL_DENIED", "TOKEN_UNKNOWN")
    (question,) = asked
    assert isinstance(question, Question)
    assert {"path", "type", "exact", "minimized", "rule"} <= set(question.fields[0])


def test_a_new_store_starts_with_the_same_entry(empty_home, release):
    Firewall().close()
    then = (release / "export.jsonl").read_text(encoding="utf-8").splitlines()[0]
    now = json.loads(empty_home.rows()[0][1])
    assert all(now[key] == value for key, value in json.loads(then).items() if key not in ("time", "hash"))


def test_its_export_verifies_with_no_home(empty_home, release):
    signer = recorded(release, "checkpoint")["public_key"]
    arguments = ("--json", "--file", release / "export.jsonl", "--public-key", signer)
    assert empty_home.spawn("audit", "verify", *arguments).json["ok"]


def test_its_ledger_is_exported_with_the_same_bytes(home, release):
    *entries, _checkpoint = (release / "export.jsonl").read_text(encoding="utf-8").splitlines()
    assert home.spawn("audit", "export").out.splitlines()[: len(entries)] == entries


def test_its_backup_restores_and_verifies(empty_home, release, held):
    restored = empty_home.spawn("restore", release / "backup.zip", "--yes")
    assert restored.code == 0, restored.err
    assert {"kind": "system", "event": "restored"}.items() <= json.loads(empty_home.rows()[-1][1]).items()
    assert empty_home.spawn("audit", "verify", "--json", "--checkpoint", release / "checkpoint.json").json[
        "ok"
    ]
    with Firewall() as firewall:
        assert firewall.restore(held["email"]) == CUSTOMER["email"]
