import re
from collections.abc import Iterator

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import luhn

from sayso.adapters.providers import (
    CatchAll,
    ForwardingPhone,
    Minted,
    PrivacyCards,
    ProviderError,
    SimpleLogin,
    Simulated,
)
from sayso.errors import InputError
from tests.fake_providers import (
    HANG_UP,
    SILENCE,
    FakePrivacy,
    FakeSimpleLogin,
    Reply,
    fake_privacy,
    fake_simplelogin,
)


@pytest.fixture
def mail() -> Iterator[FakeSimpleLogin]:
    with fake_simplelogin() as fake:
        yield fake


@pytest.fixture
def bank() -> Iterator[FakePrivacy]:
    with fake_privacy() as fake:
        yield fake


@pytest.fixture
def aliases(mail: FakeSimpleLogin) -> SimpleLogin:
    return SimpleLogin(mail.key, mail.url)


@pytest.fixture
def cards(bank: FakePrivacy) -> PrivacyCards:
    return PrivacyCards(bank.key, 10_000, bank.url)


def test_printing_a_stand_in_shows_nothing_of_it() -> None:
    card = Minted("4111111111111111", "token", {"cvv": "776"})
    assert repr(card) == f"{card}" == "Minted(...)"


def test_a_catch_all_address_names_the_recipient_and_is_new_each_time() -> None:
    provider = CatchAll("Bücher.example")
    one, two = provider.mint("api.TableTap.example"), provider.mint("api.TableTap.example")
    assert re.fullmatch(r"api-tabletap-example\.\w{10}@xn--bcher-kva\.example", one.text)
    assert one.text != two.text
    assert "block this one at your mail host" in str(provider.revoke(one.reference))


@given(st.text(max_size=300))
def test_any_recipient_gives_a_valid_address(recipient: str) -> None:
    address = CatchAll("me.example").mint(recipient).text
    assert re.fullmatch(r"[a-z0-9][a-z0-9-]{0,29}\.[a-z0-9]{10}@me\.example", address)


@pytest.mark.parametrize("domain", ["", "me", "me@home.example", "a..example", "-a.example", "a b.example"])
def test_a_bad_domain_is_refused(domain: str) -> None:
    with pytest.raises(InputError, match="not a domain name"):
        CatchAll(domain)


def test_a_forwarding_number_is_given_as_it_is_and_revoked_by_hand() -> None:
    provider = ForwardingPhone("+1 (503) 555-0142")
    stand_in = provider.mint("ridenow")
    assert stand_in.text == "+1 (503) 555-0142"
    assert "block this caller" in str(provider.revoke(stand_in.reference))
    with pytest.raises(InputError, match="not a phone number"):
        ForwardingPhone("{{vault:missing}}")


def test_simulated_stand_ins_are_plainly_unreal() -> None:
    assert Simulated("email").mint("shop").text.endswith("@sayso.invalid")
    assert re.fullmatch(r"\+1 \d{3} 555-01\d\d", Simulated("phone").mint("shop").text)
    card = Simulated("card").mint("shop")
    assert re.fullmatch(r"411111\d{10}", card.text) and luhn.is_valid(card.text)
    assert sorted(card.details) == ["cvv", "exp_month", "exp_year"]
    assert Simulated("card").revoke(card.reference) is None
    with pytest.raises(InputError):
        Simulated("passport")


def test_an_alias_is_made_with_a_note_of_its_recipient(mail: FakeSimpleLogin, aliases: SimpleLogin) -> None:
    assert aliases.mint("tabletap") == ("quiet.otter1@aliases.example", "1", {})
    assert mail.aliases[1]["note"] == "Sayso: tabletap"


def test_a_recipients_name_stays_text(mail: FakeSimpleLogin, aliases: SimpleLogin) -> None:
    aliases.mint('a&mode=x"\r\nX-Extra: é\ud800')
    assert mail.requests[0].path == "/api/alias/random/new"
    assert mail.aliases[1]["note"] == 'Sayso: a&mode=x"  X-Extra: é '


def test_revoking_an_alias_twice_leaves_it_disabled(mail: FakeSimpleLogin, aliases: SimpleLogin) -> None:
    reference = aliases.mint("tabletap").reference
    for _ in range(2):
        assert aliases.revoke(reference) is None
        assert mail.aliases[1]["enabled"] is False
    assert sum(request.path.endswith("toggle") for request in mail.requests) == 1


def test_an_alias_disabled_during_a_revoke_ends_disabled(mail: FakeSimpleLogin, aliases: SimpleLogin) -> None:
    aliases.mint("tabletap")
    mail.aliases[1]["enabled"] = False
    mail.script = [Reply(200, {"enabled": True})]
    assert aliases.revoke("1") is None
    assert mail.aliases[1]["enabled"] is False


def test_a_revoke_that_did_not_take_is_an_error(mail: FakeSimpleLogin, aliases: SimpleLogin) -> None:
    with pytest.raises(ProviderError, match="HTTP 400"):
        aliases.revoke("7")
    mail.script = [Reply(200, {"enabled": True})] * 3
    with pytest.raises(ProviderError, match="left the alias enabled"):
        aliases.revoke("7")


def test_a_wrong_key_and_a_full_account_are_told_apart(mail: FakeSimpleLogin, aliases: SimpleLogin) -> None:
    mail.quota = 0
    with pytest.raises(ProviderError, match="SimpleLogin refused the API key"):
        SimpleLogin("wrong", mail.url).mint("shop")
    with pytest.raises(ProviderError, match="quota is used up"):
        aliases.mint("shop")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(429, {"error": "PRIVATE"}), "rate limit"),
        (Reply(503, b"PRIVATE"), "HTTP 503"),
        (Reply(307, b"", (("Location", "/api/alias/random/new"),)), "redirect"),
        (Reply(201, b"<html>PRIVATE"), "does not understand"),
        (Reply(201, ["PRIVATE"]), "does not understand"),
        (Reply(201, {"id": 1, "email": "PRIVATE", "enabled": True}), "does not understand"),
        (Reply(201, {"id": 1, "email": "PRIVATE@a.example", "enabled": False}), "does not understand"),
        (Reply(201, b" " * 1_100_000), "does not understand"),
        (HANG_UP, "may have acted"),
    ],
)
def test_a_failed_mint_is_explained_without_secrets_and_not_repeated(
    mail: FakeSimpleLogin, aliases: SimpleLogin, reply: Reply, cause: str
) -> None:
    mail.script = [reply]
    with pytest.raises(ProviderError, match=f"^SimpleLogin .*{cause}") as caught:
        aliases.mint("shop")
    assert "PRIVATE" not in str(caught.value) and mail.key not in str(caught.value)
    assert caught.value.__context__ is None
    assert len(mail.requests) == 1


def test_a_silent_service_times_out(
    mail: FakeSimpleLogin, aliases: SimpleLogin, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr("sayso.adapters.providers.TIMEOUT_SECONDS", 0.2)
    mail.script = [SILENCE]
    with pytest.raises(ProviderError, match="did not answer in time"):
        aliases.mint("shop")


def test_a_stopped_service_is_unreachable() -> None:
    with fake_simplelogin() as fake:
        provider = SimpleLogin(fake.key, fake.url)
    with pytest.raises(ProviderError, match="unreachable"):
        provider.mint("shop")


def test_a_loopback_request_skips_the_proxy(
    aliases: SimpleLogin, bank: FakePrivacy, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("http_proxy", bank.url)
    monkeypatch.setenv("no_proxy", "")
    assert aliases.mint("shop").reference == "1"
    assert bank.requests == []


@pytest.mark.parametrize(
    "url",
    [
        "http://a.invalid",
        "http://localhost.invalid",
        "ftp://localhost",
        "https://u:p@a.invalid",
        "https://[",
        "",
    ],
)
def test_a_url_that_would_expose_the_key_is_refused_before_any_request(url: str) -> None:
    with pytest.raises(InputError, match="url must"):
        SimpleLogin("key", url)


@pytest.mark.parametrize("key", ["", "one\r\ntwo", "clé"])
def test_a_key_that_cannot_be_a_header_is_refused(mail: FakeSimpleLogin, key: str) -> None:
    with pytest.raises(InputError, match="copy it again"):
        SimpleLogin(key, mail.url)


def test_a_reference_cannot_name_another_path(aliases: SimpleLogin, cards: PrivacyCards) -> None:
    for provider in (aliases, cards):
        with pytest.raises(ProviderError, match="such an id"):
            provider.revoke("../other")


def test_a_card_is_single_use_and_capped(bank: FakePrivacy) -> None:
    card = PrivacyCards(bank.key, 2500, f"{bank.url}/v1/").mint("tabletap")
    assert card.text == bank.cards[card.reference]["pan"]
    assert card.details == {"cvv": "776", "exp_month": "06", "exp_year": "2031"}
    assert bank.requests[0].body == {
        "type": "SINGLE_USE",
        "memo": "Sayso: tabletap",
        "spend_limit": 2500,
        "spend_limit_duration": "TRANSACTION",
        "state": "OPEN",
    }


@pytest.mark.parametrize("cents", [0, -100, 150])
def test_a_spend_limit_is_whole_dollars(bank: FakePrivacy, cents: int) -> None:
    with pytest.raises(InputError, match="whole number of dollars"):
        PrivacyCards(bank.key, cents, bank.url)


def test_revoking_closes_a_card_and_may_be_repeated(bank: FakePrivacy, cards: PrivacyCards) -> None:
    reference = cards.mint("shop").reference
    assert (cards.revoke(reference), cards.revoke(reference)) == (None, None)
    assert bank.cards[reference]["state"] == "CLOSED"


@pytest.mark.parametrize("reply", [Reply(500, {}), Reply(200, {"state": "OPEN"})])
def test_a_card_that_stays_open_is_an_error(bank: FakePrivacy, cards: PrivacyCards, reply: Reply) -> None:
    reference = cards.mint("shop").reference
    bank.script = [reply]
    with pytest.raises(ProviderError, match=r"HTTP 500|left the card open"):
        cards.revoke(reference)


def test_a_card_without_its_number_is_closed_again(bank: FakePrivacy, cards: PrivacyCards) -> None:
    bank.shows_numbers = False
    with pytest.raises(ProviderError, match=r"no full card number.*closed again"):
        cards.mint("shop")
    assert [card["state"] for card in bank.cards.values()] == ["CLOSED"]
    bank.script = [None, Reply(500, {})]
    with pytest.raises(ProviderError, match="close it in your account"):
        cards.mint("shop")


def test_a_card_on_wider_terms_is_closed_again(bank: FakePrivacy, cards: PrivacyCards) -> None:
    card = bank.cards[cards.mint("shop").reference]
    bank.script = [Reply(200, {**card, "spend_limit": 0})]
    with pytest.raises(ProviderError, match="other terms"):
        cards.mint("shop")
    assert card["state"] == "CLOSED"


def test_a_key_that_may_not_issue_cards_says_so(bank: FakePrivacy, cards: PrivacyCards) -> None:
    bank.issuing = False
    with pytest.raises(ProviderError, match="ask them for an issuing key"):
        cards.mint("shop")
