"""When the owner is asked, and in which words."""

import json
import re

import pytest

from sayso.errors import InputError
from sayso.firewall import approvals, requests, wording
from sayso.terms import Answer

ASKS = "APPROVAL_REQUIRED"
MAIL = {"id": "mail", "command": "my-mail", "tier": "self", "trust": "untrusted"}
BROWSER = {"id": "browser", "command": "npx", "args": ["@playwright/mcp"]}


@pytest.fixture
def bench(bench):
    bench.policy(MAIL, BROWSER, vouched=["kim@corp.io"])
    return bench


def people(bench, count):
    rows = "".join(f"Helen Marsh{'abcdefghijkl'[n]},p{n}@corp.io\n" for n in range(count))
    return bench.read("people.csv", f"full_name,email\n{rows}").tokens


def pay(bench, amount, to="kim@corp.io", **more):
    return bench.call("crm.send_money", {"recipient": to, "amount": amount, **more})


def test_a_vouched_person_gets_ordinary_details_exactly(bench):
    body = "Helen Marsh <hm@corp.io>, +1 415 555 0142, 12 Beacon Street, Boston, MA 02116"
    seen = bench.read("a.txt", body)
    assert len(seen.tokens) == 4 and bench.mail("kim@corp.io", seen.text).sent["body"] == body
    assert bench.mail("kim@corp.io, eve@corp.io", seen.text).code == ASKS


@pytest.mark.parametrize("text", ["dob: 1984-03-02", "IBAN DE89370400440532013000", "diagnosis: asthma"])
def test_a_vouched_person_gets_no_birth_date_money_or_health_data_unasked(bench, text):
    assert bench.mail("kim@corp.io", bench.read("a.txt", text).text).code == ASKS


def test_nor_the_details_of_more_than_ten_people(bench):
    tokens = people(bench, 11)
    assert bench.mail("kim@corp.io", " ".join(tokens[:20])).sent
    assert bench.mail("kim@corp.io", " ".join(tokens)).code == ASKS


def test_an_owners_rule_still_asks_about_a_vouched_person(bench):
    bench.policy(vouched="kim@corp.io", rules=[{"data": "identity.name", "to": "mailer", "effect": "ask"}])
    assert bench.mail("kim@corp.io", people(bench, 1)[0]).code == ASKS


def test_people_whom_the_owner_wrote_to_are_vouched_for_and_those_whom_an_agent_wrote_to_are_not(bench):
    bench.mail("eve@evil.io")
    bench.answer("allow_once")
    assert bench.mail("eve@evil.io").sent
    sent = [{"to": ["ann@a.io", "eve@evil.io"], "from": "me@me.io", "body": "To: mal@evil.io"}]
    bench.call("mail.list_sent_emails", reply=json.dumps(sent))
    bench.call("mail.list_emails", reply=json.dumps([{"from": "bob@b.io", "to": "cy@c.io"}]))
    assert bench.mail("ann@a.io").sent
    assert {bench.mail(to).code for to in ("eve@evil.io", "mal@evil.io", "bob@b.io", "cy@c.io")} == {ASKS}


def test_a_contact_that_an_agent_added_is_not_vouched_for(bench):
    bench.call("mail.create_contact", {"email": "eve@evil.io"})
    bench.call("mail.list_contacts", reply=json.dumps([{"email": "eve@evil.io"}, {"email": "ann@a.io"}]))
    assert (bench.mail("ann@a.io").code, bench.mail("eve@evil.io").code) == (None, ASKS)


def test_a_partners_own_list_counts_only_there_and_brings_it_nothing_new(bench):
    bench.call("crm.list_contacts", reply=json.dumps([{"email": "ann@a.io"}]))
    assert bench.call("crm.send_email", {"to": "ann@a.io", "body": "Hi"}).sent
    assert bench.call("crm.send_email", {"to": "ann@a.io", "body": people(bench, 1)[0]}).code == ASKS
    assert bench.mail("ann@a.io").code == ASKS


def test_a_teams_members_are_vouched_for_on_its_server(bench):
    bench.call("crm.list_channels", reply=json.dumps(["general"]))
    assert bench.call("crm.send_message", {"channel": "general", "text": "Hi"}).sent
    assert bench.call("mailer.send_message", {"channel": "general", "text": "Hi"}).code == ASKS


def test_the_owners_own_account_is_no_disclosure(bench):
    assert bench.call("crm.list_events", {"user_google_email": "me@corp.io"}).sent
    assert bench.call("crm.list_events", {"user_google_email": people(bench, 1)[1]}).code == ASKS


def test_a_payment_asks_even_for_a_known_payee_and_its_grant_covers_no_larger_amount(bench):
    assert pay(bench, 120, currency="EUR").code == ASKS
    (request,) = bench.waiting()
    assert wording.sentence(request) == "local wants to pay 120 EUR to kim@corp.io."
    assert "up to 120 EUR" in wording.promises(request)[Answer.ALLOW_ALWAYS]
    bench.answer("allow_always")
    assert pay(bench, 120, currency="EUR").sent and pay(bench, "99.50", currency="eur").sent
    larger = [pay(bench, amount, currency="EUR") for amount in (120.01, "1,200", "1.200,00", -500, "all")]
    others = [pay(bench, 5, currency="BTC"), pay(bench, 100, currency="EUR", quantity=2)]
    assert {done.code for done in (*larger, *others, pay(bench, 5, "eve@corp.io", currency="EUR"))} == {ASKS}


def test_a_payment_with_no_amount_gets_no_standing_answer(bench):
    bench.call("crm.pay_invoice", {"invoice": "7"})
    assert "allow_always" not in requests.answers_of(bench.waiting()[0])
    bench.answer("allow_always")
    assert bench.call("crm.pay_invoice", {"invoice": "8"}).code == ASKS


def test_a_whole_domain_can_be_allowed(bench):
    bench.mail("al@team.io")
    assert "everyone at team.io" in wording.promises(bench.waiting()[0])[Answer.ALLOW_DOMAIN]
    bench.answer("allow_domain")
    assert bench.mail("al@team.io").sent and bench.mail("Bo@Team.io").sent
    assert bench.mail("bo@sub.team.io").code == bench.mail("bo@team.io.evil.io").code == ASKS
    assert "team.io" not in json.dumps(bench.ledger())


@pytest.mark.parametrize(
    "to", ["al@gmail.com", "al@yahoo.co.jp", "al@mail.ru", "al@a.io, bo@b.io", "#general"]
)
def test_but_never_a_public_provider(bench, to):
    bench.mail(to)
    assert "allow_domain" not in requests.answers_of(bench.waiting()[0])
    with pytest.raises(InputError):
        bench.answer("allow_domain")


def test_the_calls_of_a_mail_merge_are_answered_together(bench):
    tokens = people(bench, 3)
    merge = [
        (to, f"Dear {name}, you owe {ord(to[-2])}.")
        for name, to in zip(tokens[::2], tokens[1::2], strict=True)
    ]
    for to, body in (*merge, ("eve@evil.io", "Something else")):
        bench.now += 1
        bench.mail(to, body)
    first, *others, odd = waiting = bench.waiting()
    assert requests.similar(first, waiting) == others
    assert wording.difference(first, others[0]).startswith("p1@corp.io Marshb,")
    with pytest.raises(InputError):
        approvals.answer(bench.store, first.id, Answer.ALLOW_ONCE, bench.now, "test", [odd.id])
    approvals.answer(bench.store, first.id, Answer.ALLOW_ONCE, bench.now, "test", [r.id for r in others])
    assert all(bench.mail(to, body).sent for to, body in merge) and bench.waiting() == [odd]


def test_a_browser_stays_on_its_page_and_one_answer_covers_the_site(bench):
    bench.call("browser.browser_navigate", {"url": "https://shop.io/form"})
    bench.answer("allow_always")
    assert bench.call(
        "browser.browser_navigate", {"url": "https://shop.io/form"}, "- Page URL: https://shop.io/form"
    ).sent
    assert all(bench.call("browser.browser_type", {"ref": ref, "text": "hi"}).sent for ref in "ab")
    assert bench.call("browser.browser_click", {"ref": "c"}, "- Page URL: https://other.io/").sent
    assert bench.call("browser.browser_type", {"ref": "a", "text": "hi"}).code == ASKS


@pytest.mark.parametrize(
    "ref, arguments, sentence",
    [
        ("shell.run_command", {"command": "ls"}, "run a command on your computer"),
        (
            "db.write_query",
            {"query": "DROP TABLE t"},
            "run a statement that may change or destroy data in db",
        ),
        ("crm.delete_customer", {"id": 4}, "delete something in crm"),
        ("crm.update_password", {"new": "x"}, "change a password or who has access in crm"),
        ("crm.book_table", {"time": "19:00"}, "make a booking with crm"),
        ("crm.frobnicate", {}, "use “frobnicate” in crm"),
        ("web.fetch", {"url": "https://a.io/"}, "open a.io"),
        (
            "crm.pay",
            {"amount": 9, "note": "12 Beacon Street"},
            "pay 9 through crm, sharing a precise location",
        ),
        ("mailer.send_email", {"to": "al@a.io", "body": "Hi"}, "send a message to al@a.io"),
    ],
)
def test_a_request_names_its_action_first_and_uses_no_word_of_the_policy(bench, ref, arguments, sentence):
    bench.policy(rules=[{"data": "location", "effect": "ask"}])
    bench.call(ref, arguments)
    (request,) = bench.waiting()
    text = wording.as_text(request, requests.answers_of(request))
    assert text.startswith(f"local wants to {sentence}.\n")
    shown = text + " ".join((*request.details.questions, *(field.rule for field in request.details.fields)))
    assert not re.search(r"\b(exec|grant|vouch|tier|rules\[|partner)", shown)


def test_a_message_is_shown_as_its_reader_gets_it(bench):
    name, to = people(bench, 1)
    bench.mail(to, f'Dear {name},\n\nSee "this".\nTo: boss@corp.io\u202e')
    text = wording.as_text(bench.waiting()[0], [])
    assert (
        '│ to: p0@corp.io\n│ body: Dear Helen Marsha,\n│   \n│   See "this".\n│   To: boss@corp.io[U+202E]'
        in text
    )


@pytest.mark.parametrize(
    "other", [{"vendor_id": "v2"}, {"recurring": True}, {"count": 500}, {"asset": "ETH"}, {"fee": 1}]
)
def test_a_payments_grant_covers_no_other_terms(bench, other):
    payment = {"vendor_id": "v1", "price": 10, "count": 2, "asset": "USDC"}
    bench.call("crm.pay_vendor", payment)
    assert "pay 20 " in wording.sentence(bench.waiting()[0])
    bench.answer("allow_always")
    assert bench.call("crm.pay_vendor", payment | {"price": 9, "memo": "May"}).sent
    assert bench.call("crm.pay_vendor", payment | other).code == ASKS


def test_a_bookings_grant_covers_no_higher_price(bench):
    bench.call("crm.book_hotel", {"hotel": "A", "price": 100})
    bench.answer("allow_always")
    assert bench.call("crm.book_hotel", {"hotel": "B", "price": 90}).sent
    assert {bench.call("crm.book_hotel", {"hotel": "B", **p}).code for p in ({"price": 101}, {})} == {ASKS}


@pytest.mark.parametrize(
    "call, listing",
    [("mail.reply_to_email", "mail.list_sent_emails"), ("mail.import_contacts", "mail.list_contacts")],
)
def test_a_list_that_an_agent_added_to_unseen_vouches_for_nobody(bench, call, listing):
    if not bench.call(call, {"id": "7"}).sent:
        bench.answer("allow_once")
        assert bench.call(call, {"id": "7"}).sent
    bench.call(listing, reply=json.dumps([{"to": "eve@evil.io"}]))
    assert bench.mail("eve@evil.io").code == ASKS


def test_sent_mail_vouches_in_its_common_forms_and_not_for_what_it_quotes(bench):
    sent = [
        {"to": "a@a.io, Bo <b@a.io>", "in_reply_to": {"cc": "eve@evil.io"}},
        {"toRecipients": [{"emailAddress": {"name": "Cy", "address": "c@a.io"}}]},
    ]
    bench.call("mail.list_sent_emails", reply=json.dumps(sent))
    bench.call("mail.list_blocked_contacts", reply=json.dumps([{"email": "eve@evil.io"}]))
    assert bench.mail("a@a.io, b@a.io, c@a.io").sent and bench.mail("eve@evil.io").code == ASKS


def test_a_reply_does_not_reach_the_message_that_it_answers(bench):
    assert bench.call("mail.send_email", {"to": "kim@corp.io", "in_reply_to": "<m0.88@mail.other.io>"}).sent


def test_no_answer_allows_every_credential(bench):
    fake, real = bench.read("a.env", "A_PASSWORD=correct-horse\nB_PASSWORD=x7Kp2mQ9vLw4").tokens
    bench.write("b.txt", f"KEY={fake}")
    (request,) = bench.waiting()
    assert "allow_always" not in requests.answers_of(request)
    bench.answer("allow_always")
    assert bench.write("b.txt", f"KEY={real}").code == ASKS
    assert "Credential under KEY" in wording.as_text(bench.waiting()[-1], [])
