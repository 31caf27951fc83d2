import pytest

from sayso.firewall import stand_ins
from tests.fake_providers import Reply, fake_privacy, fake_simplelogin

SHOP = {"id": "shop", "command": "shop", "purpose": "payment"}
CARD = "4242 4242 4242 4242"


def buy(bench, reply="ok", **arguments):
    return bench.call("shop.get_quote", arguments, reply)


def revoke_all(bench):
    policy = bench.firewall.policy
    items = bench.firewall.vault_cache.view(policy).items
    for entry in bench.ledger("stand-in"):
        stand_ins.revoke(bench.store, policy.file.stand_ins, items, entry["stand_in"], bench.now)


@pytest.fixture
def email(bench):
    return bench.save("email", "contact.email", "me@example.com")


def test_rules_minimize_without_a_question(bench):
    home = bench.save("home", "location.precise", "37.7612,-122.4148")
    dob = bench.save("dob", "identity.dob", "1990-03-14")
    bench.policy(SHOP, recipients=[{"id": "weather", "hosts": "api.example", "tier": "open-data"}])
    assert buy(bench, near=home, born=dob).sent == {"near": "37.76,-122.41", "born": "35-39"}
    assert buy(bench, lat=37.7612, lon=-122.4148).sent == {"lat": 37.76, "lon": -122.41}
    assert bench.call("web.fetch", {"url": f"https://api.example/?at={home}"}).sent == {
        "url": "https://api.example/?at=37.8,-122.4"
    }
    assert bench.ledger("call")[-1]["fields"][0]["form"] == "coarse-location"


def test_a_value_in_a_url_stays_text(bench):
    name = bench.save("name", "identity.name", "Ana & Bo#1")
    bench.policy(recipients=[{"id": "api", "hosts": "api.example"}], rules=[{"to": "api", "effect": "allow"}])
    sent = bench.call("web.fetch", {"url": f"https://api.example/?q={name}"}).sent
    assert sent == {"url": "https://api.example/?q=Ana%20%26%20Bo%231"}


def test_a_write_to_what_the_agent_has_read_is_never_minimized(bench):
    dob = bench.save("dob", "identity.dob", "1990-03-14")
    bench.call("crm.get_customer", {"id": 1})
    assert bench.call("crm.update_customer", {"id": 1, "born": dob}).code == "APPROVAL_REQUIRED"
    bench.answer("minimize")
    assert bench.call("crm.update_customer", {"id": 1, "born": dob}).code == "NO_MINIMIZED_FORM"


def test_with_no_provider_a_real_recipient_asks_and_a_simulated_one_gets_a_simulated_stand_in(bench, email):
    card = bench.save("card", "financial.card", CARD)
    bench.policy(SHOP)
    assert buy(bench, email=email, card=card).code == "APPROVAL_REQUIRED"
    assert [(f["exact"], f["minimized"]) for f in bench.waiting()[0].details.as_json()["fields"]] == [
        ("me@example.com", None),
        ("••••4242", None),
    ]
    bench.policy(SHOP | {"simulated": True})
    sent = buy(bench, email=email, card=card).sent
    assert sent["email"].endswith(".invalid") and sent["card"].isdigit() and "42424242" not in sent["card"]


def test_an_alias_is_reused_masked_and_only_for_the_owner(bench, email):
    phone = bench.save("phone", "contact.phone", "+1 415 555 0142")
    bench.policy(SHOP, stand_ins={"email": {"domain": "me.example"}, "phone": "+1 628 555 0100"})
    first = buy(bench, lambda sent: f"On file: {sent['email']}", email=email, phone=phone)
    assert first.sent["email"].endswith("@me.example") and "628" in first.sent["phone"]
    assert "me.example" not in first.text
    assert buy(bench, email="ME@example.com").sent["email"] == first.sent["email"]
    assert bench.call("crm.search", {"email": email}).sent["email"] != first.sent["email"]
    assert buy(bench, email="ana@example.com").code == "APPROVAL_REQUIRED"
    revoke_all(bench)
    assert buy(bench, email=email).sent["email"] != first.sent["email"]


def test_an_addressee_is_never_aliased(bench, email):
    bench.policy(stand_ins={"email": {"domain": "me.example"}}, vouched=["me@example.com"])
    assert bench.mail(email).sent["to"] == "me@example.com"


def test_a_simplelogin_alias_is_minted_only_once_approved_and_revoked_there(bench, email):
    with fake_simplelogin() as service:
        key = bench.save("alias_key", "secret.credential", service.key)
        bench.policy(stand_ins={"email": {"simplelogin": key, "url": service.url}})
        bench.mail("shop@example.net", email)
        assert service.requests == []
        bench.answer("minimize")
        sent = bench.mail("shop@example.net", email).sent
        (alias,) = service.aliases.values()
        assert sent["body"] == alias["email"]
        revoke_all(bench)
        assert alias["enabled"] is False


def test_a_single_use_card_comes_with_its_own_code_and_expiry(bench, monkeypatch):
    card = bench.save("card", "financial.card", CARD)
    with fake_privacy() as service:
        monkeypatch.setenv("CARD_KEY", service.key)
        bench.policy(
            SHOP, stand_ins={"card": {"privacy": "${CARD_KEY}", "spend_limit": 40, "url": service.url}}
        )
        sent = buy(bench, card_number=card, cvv="123", expiry="01/30").sent
        (issued,) = service.cards.values()
        expiry = f"{issued['exp_month']}/{issued['exp_year'][-2:]}"
        assert sent == {"card_number": issued["pan"], "cvv": issued["cvv"], "expiry": expiry}
        assert issued["spend_limit"] == 4000
        assert buy(bench, card_number=card).sent["card_number"] != issued["pan"]
        revoke_all(bench)
        assert issued["state"] == "CLOSED"

        service.script = [Reply(500, {})]
        assert buy(bench, card_number=card).code == "STAND_IN_FAILED"
