import json

from sayso.owner.reports import receipts
from tests.mailbox import smtp_server

SHOP = {"id": "shop", "command": "shop", "name": "The Shop"}


def share(bench, **options):
    bench.policy(SHOP, rules=[{"data": "identity.name", "to": "shop", "effect": "allow"}])
    name = bench.save("full_name", "identity.name", "Maya Okonkwo")
    assert bench.call("shop.get_quote", {"a": name}, **options).sent


def test_a_deletion_request_is_drafted_sent_and_confirmed(served):
    share(served.bench)
    request = served.post("requests", recipientId="shop")
    assert (request["status"], request["recipientName"], request["to"]) == ("drafted", "The Shop", None)
    path = f"requests/{request['id']}"
    assert "smtp" in served.owner.post(f"/api/{path}/send").json()["error"]
    assert b"Maya Okonkwo" in served.owner.get(f"/api/{path}/eml").content
    with smtp_server() as box:
        served.bench.policy(SHOP, smtp=box.settings())
        assert served.post(f"{path}/send", to="dpo@shop.example")["status"] == "sent"
    assert box.mails[0]["To"] == "dpo@shop.example"
    assert served.post(f"{path}/confirm")["confirmedAt"] == served.get(path)["sentAt"]
    (row,) = served.get("footprint")["rows"]
    assert (row["cells"]["Identity"]["state"], row["request"]["status"]) == ("exact", "confirmed")
    assert served.get("requests") == [row["request"]] and "Okonkwo" not in json.dumps(row)


def test_a_list_of_receipts_covers_the_end_of_a_long_session_and_says_so(served, monkeypatch):
    for _ in range(2):
        share(served.bench, conversation="dinner")
    whole = served.get("receipt")
    assert [call["recipientId"] for call in whole["calls"]] == ["shop"] * 2 and served.get("receipts") == [
        whole
    ]
    monkeypatch.setattr(receipts, "_RECENT", 3)
    (end,) = served.get("receipts")
    assert len(end["calls"]) == 1 and end == served.get(
        "receipt", conversation="dinner", **{"from": end["ledgerFrom"]}
    ) | {"agent": "local"}
    for page in ("receipt?html=true", "footprint.html"):
        assert "The Shop" in served.owner.get(f"/api/{page}").text
        assert served.agent.get(f"/api/{page}").status_code == 401
