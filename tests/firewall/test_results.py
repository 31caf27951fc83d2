import base64
import json

import pytest

from sayso.errors import ServerError, StoreError
from sayso.store import ledger


def test_a_found_value_stays_masked_for_every_agent_in_any_context(bench):
    bench.read("a.csv", "full_name,password\nZoë Okonkwo,plum-Tree-91\n")
    seen = bench.call(
        "crm.search", reply='ZOË OKONKWO, {"x": "Zo\\u00eb Okonkwo"} xplum-Tree-91x', agent="other"
    )
    assert "konkwo" not in seen.text.lower() and "plum" not in seen.text


def test_a_value_that_one_key_gives_away_is_masked_in_the_whole_result(bench):
    reply = {
        "content": [{"type": "text", "text": "Okonkwo ordered."}],
        "structuredContent": {"surname": "Okonkwo"},
    }
    done = bench.call("crm.search", reply=reply)
    assert done.text == f"{done.result['structuredContent']['surname']} ordered."


def test_the_protocols_own_words_are_never_masked(bench):
    assert bench.read(".env", "PASSWORD=text\n").result["content"][0]["type"] == "text"


def test_a_disease_in_an_article_stays_unless_it_is_a_saved_item(bench):
    assert bench.read("a", "Asthma is common. Ask 8.8.4.4.").tokens == []
    bench.save("condition", "health.condition", "asthma")
    assert len(bench.read("a", "Asthma is common.").tokens) == 1


def test_a_policy_can_add_its_own_data_type(bench):
    bench.policy(data_types={"company.badge": {"pattern": r"EMP-\d{6}"}, "salary": {"keys": ["salary"]}})
    tokens = bench.read("a", 'EMP-204981 {"salary": 91500}').tokens
    assert [token.split(":")[1] for token in tokens] == ["BADGE", "SALARY"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_utf_16_blob_is_masked_and_stays_utf_16(bench, encoding):
    blob = base64.b64encode("\ufeffé ana@example.com".encode(encoding)).decode()
    reply = {"content": [{"type": "resource", "resource": {"uri": "file:///a", "blob": blob}}]}
    seen = bench.call("crm.search", reply=reply).result["content"][0]["resource"]["blob"]
    assert base64.b64decode(seen).decode("utf-16").startswith("é <vg:EMAIL:")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "content",
    ["DB_PASSWORD=plum-Tree-91\r\nTO=ana@example.com\r\n", "name\temail\r\nZed Plum\tana@example.com\r\n"],
)
def test_a_utf_16_file_that_a_server_read_as_utf_8_is_masked_and_goes_home(bench, encoding, content):
    misread = f"\ufeff{content}".encode(encoding).decode("utf-8", "replace")
    seen = bench.read("export.txt", misread)
    legible = seen.text.replace("\0", "").lower()
    assert len(seen.tokens) == 2 and "plum" not in legible and "ana@" not in legible
    assert bench.write("export.txt", seen.text).sent["content"] == misread


def test_a_blob_that_is_text_is_masked(bench):
    blob = base64.b64encode("é ana@example.com".encode("latin-1")).decode()
    reply = {"content": [{"type": "resource", "resource": {"uri": "file:///a", "blob": blob}}]}
    seen = bench.call("crm.search", reply=reply).result["content"][0]["resource"]["blob"]
    assert base64.b64decode(seen).startswith(b"\xe9 <vg:EMAIL:")


def test_the_master_key_is_masked_wherever_it_turns_up(bench):
    assert bench.store.key.text not in bench.call("crm.search", reply=f"a: {bench.store.key.text}").text


def test_errors_are_masked_like_results(bench):
    def fail(_):
        raise ServerError({"code": -1, "message": "No ana@example.com", "data": {"password": "plum-Tree-91"}})

    with pytest.raises(ServerError) as caught:
        bench.call("crm.search", reply=fail)
    assert caught.value.error["code"] == -1
    assert json.dumps(caught.value.error).count("<vg:") == 2


def test_the_entry_is_committed_before_the_call_leaves(bench):
    token = bench.read("a", "ana@example.com").text
    at_sending = []
    bench.write("a", token, reply=lambda _: at_sending.extend(bench.ledger()) or "ok")
    call, restore = at_sending[-2:]
    assert (call["kind"], call["tool"], restore["kind"]) == ("call", "files.write_file", "restore")
    why = "it goes home to the resource that it came from"
    assert call["fields"] == [
        {"path": "content", "type": "contact.email", "token": token, "action": "restored", "why": why}
    ]
    assert len(call["payload_digest"]) == 64
    assert [entry["kind"] for entry in bench.ledger()[1:]] == [
        "call",
        "mask",
        "result",
        "call",
        "restore",
        "result",
    ]


def test_what_cannot_be_recorded_is_not_sent_or_shown(bench, monkeypatch):
    def full(*_):
        raise StoreError("The disk is full.")

    def fill_the_disk(_):
        monkeypatch.setattr(ledger, "append", full)
        return "ana@example.com"

    ran = bench.read("a", fill_the_disk)
    assert "FAIL_CLOSED" in ran.text and not ran.tokens and "ana@" not in ran.text
    assert bench.read("a", "").code == "FAIL_CLOSED"


def test_a_fault_of_ours_refuses_the_call_without_quoting_it(bench, monkeypatch, caplog):
    monkeypatch.setattr("sayso.firewall.parse.leaves_of", lambda arguments: int(arguments["q"]))
    done = bench.call("crm.search", {"q": "ana@example.com"})
    assert done.code == "FAIL_CLOSED"
    assert "ValueError" in caplog.text and "ana@" not in done.text + caplog.text
