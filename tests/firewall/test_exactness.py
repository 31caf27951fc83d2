"""Promise 8: a record or a message arrives exactly as written or does not go, unless the owner chose."""

import ast
import csv
import io
import json
import sqlite3
import tomllib
from contextlib import closing
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from sayso.terms import Purpose, Tier
from tests.bench import Bench

ASKS = "APPROVAL_REQUIRED"
ADDRESS = "12 Beacon Street, Boston, MA 02116"
RECORD = {
    "full_name": "Maria Gonzalez",
    "address": ADDRESS,
    "email": "maria@gonzalez.example",
    "date_of_birth": "1984-06-02",
    "card_number": "4242 4242 4242 4242",
    "employer": "Halvorsen Marine",
    "ssn": "219-09-9999",
}
SAVED = {
    "home": ("location.precise", "48 Alder Street, Portland, OR 97205"),
    "dob": ("identity.dob", "1990-03-14"),
    "phone": ("contact.phone", "+1 415 555 0142"),
    "work": ("identity.employment", "Quillfeather Labs"),
    "drug": ("health.medication", "Ventolin 90 mcg"),
    "id": ("identity.gov_id", "078-05-1120"),
}


def found(bench, **record):
    """The tokens that the agent gets for a record in the owner's database."""
    return json.loads(bench.call("db.list_tables", reply=json.dumps(record)).text)


def allowed(bench, ref, arguments, said="allow_once", **options):
    """The call's outcome, with `said` as the answer if it asks."""
    if (done := bench.call(ref, arguments, **options)).code != ASKS:
        return done
    bench.answer(said)
    return bench.call(ref, arguments, **options)


@settings(max_examples=150)
@given(
    tool=st.sampled_from(["update_row", "create_note", "write_file", "send_email", "reply", "post_message"]),
    hints=st.sampled_from([{}, {"destructiveHint": True}]),
    to=st.sampled_from([None, "bo@team.example", "stranger@else.example"]),
    tier=st.sampled_from([Tier.SELF, Tier.PARTNER, Tier.OPEN_DATA, Tier.PUBLIC_SECTOR]),
    purpose=st.sampled_from(list(Purpose)),
    keys=st.lists(st.sampled_from([*RECORD, *SAVED]), min_size=1, max_size=3),
    raw=st.booleans(),
    optional=st.booleans(),
    said=st.sampled_from(["allow_once", "allow_always", "deny"]),
)
def test_a_write_or_a_message_arrives_exactly_or_not_at_all(
    tmp_path_factory, tool, hints, to, tier, purpose, keys, raw, optional, said
):
    values = RECORD | {key: value for key, (_, value) in SAVED.items()}

    def arguments(texts):
        words = [texts[key] for key in keys]
        return {"body": f"Note: {' | '.join(words)} (end)", "cells": words, "one": words[0]} | (
            {"to": to} if to else {}
        )

    with Bench(tmp_path_factory.mktemp("bench")) as bench:
        tokens = {key: bench.save(key, *SAVED[key]) for key in SAVED if key in keys} | found(bench, **RECORD)
        server = {"id": "app", "command": "app", "tier": tier, "purpose": purpose, "simulated": True}
        bench.policy(server, vouched=["bo@team.example"])
        options = {"optional": ["body", "cells", "one"] if optional else [], "annotations": hints}
        done = allowed(bench, f"app.{tool}", arguments(values if raw else tokens), said, **options)
    assert done.sent in (None, arguments(values))
    if said != "deny" and purpose is not Purpose.MARKETING and not {"ssn", "id", "work", "drug"} & set(keys):
        assert done.sent or tier in (Tier.OPEN_DATA, Tier.PUBLIC_SECTOR), done.text


def test_a_bundled_minimize_of_a_found_value_is_a_question_that_offers_the_smaller_form(bench):
    body = f"The party is at {found(bench, address=ADDRESS)['address']}."
    assert bench.mail("bo@team.example", body).code == ASKS
    assert bench.waiting()[0].details.as_json()["fields"][0]["minimized"] == "Boston, MA"
    bench.answer("minimize")
    assert bench.mail("bo@team.example", body).sent["body"] == "The party is at Boston, MA."


def test_a_search_is_not_rewritten_for_a_found_value(bench):
    found(bench, date_of_birth="1984-06-02")
    query = {"query": "why 1984-06-02 in my logs"}
    assert allowed(bench, "crm.search", query).sent == query


@pytest.mark.parametrize(
    ("tool", "more", "sent"),
    [
        ("search_places", {}, "35-39"),
        ("book_table", {}, "35-39"),
        ("pay", {}, "35-39"),
        ("pay", {"recipient": "bo@team.example"}, "1990-03-14"),
        ("send_booking_message", {}, "1990-03-14"),
        ("create_booking", {}, "1990-03-14"),
        *(
            (tool, {}, "1990-03-14")
            for tool in ("log_visit", "load_rows", "update_order", "sync_address_book")
        ),
    ],
)
def test_a_saved_item_is_minimized_only_in_a_request_to_a_service(bench, tool, more, sent):
    arguments = {"born": bench.save("dob", *SAVED["dob"]), **more}
    assert allowed(bench, f"crm.{tool}", arguments).sent["born"] == sent


@pytest.mark.parametrize(
    ("policy", "code"),
    [
        ({}, ASKS),
        ({"grants": [{"to": "crm", "data": "*"}]}, ASKS),
        ({"grants": [{"to": "crm", "data": "financial.card"}]}, None),
        ({"extends": "strict", "tools": [{"match": "*"}]}, "RULE_DENIES"),
        ({"extends": "ccpa"}, "RULE_DENIES"),
        ({"rules": [{"data": "financial", "effect": "deny"}]}, "RULE_DENIES"),
    ],
)
def test_a_bundled_deny_of_a_found_value_asks_unless_the_owner_chose_it(bench, policy, code):
    card = found(bench, **RECORD)["card_number"]
    bench.policy(**policy)
    assert bench.call("crm.search", {"q": card}).code == code


def test_the_owners_own_rule_still_changes_a_message(bench):
    address = found(bench, address=ADDRESS)["address"]
    bench.policy(vouched=["bo@team.example"], rules=[{"data": "location.precise", "effect": "minimize"}])
    assert bench.mail("bo@team.example", address).sent["body"] == "Boston, MA"


def in_sqlite(text):
    with closing(sqlite3.connect(":memory:")) as connection:
        return connection.execute(text).fetchone()[0]


def in_csv(text, delimiter=","):
    (_, (first, value, last)) = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    assert (first, last) == ("1", "x")
    return value


def in_yaml(text):
    return YAML(typ="safe").load(text)["a"]


FILES = [
    ("a.py", "# it's here\nname = 'T'\n", lambda text: ast.parse(text).body[0].value.value),
    ("a.py", 'name = "T"', lambda text: ast.parse(text).body[0].value.value),
    ("a.py", '"""T"""', lambda text: ast.parse(text).body[0].value.value),
    ("a.py", "f'{1} T'", lambda text: ast.parse(text).body[0].value.values[1].value[1:]),
    ("a.sql", "-- it's here\nselect 'T'", in_sqlite),
    ("a.csv", "id,value,note\r\n1,T,x\r\n", in_csv),
    ("a.csv", 'id,value,note\n1,"T",x\n', in_csv),
    ("a.CSV", "id;value;note\n1;T;x\n", lambda text: in_csv(text, ";")),
    ("a.json", '{"a": "T"}', lambda text: json.loads(text)["a"]),
    ("a.jsonl", '{"a": 1}\n{"a": "T"}', lambda text: json.loads(text.split("\n")[1])["a"]),
    ("a.toml", 'a = "T"', lambda text: tomllib.loads(text)["a"]),
    ("a.yaml", "a: T\n", in_yaml),
    ("a.yaml", 'a: "T"\n', in_yaml),
    ("a.xml", "<a>T</a>", lambda text: ElementTree.fromstring(text).text),
    ("a.txt", "T.", lambda text: text[:-1]),
]
AWKWARD = ["Sean O'Brien", ADDRESS, 'Ana "Annie" Silva; Flat 2', "R&D <Unit>: {4} #1", "Line one\nLine two"]


@pytest.mark.parametrize(("name", "content", "read"), FILES)
def test_a_restored_value_is_quoted_for_its_file(bench, name, content, read):
    bench.policy(rules=[{"to": "self", "effect": "allow"}])
    for n, value in enumerate(AWKWARD):
        token = bench.save(f"v{n}", "identity.name", value)
        written = content.replace("T", token)
        assert read(bench.write(name, written).sent["content"]) == value


@pytest.mark.parametrize(
    ("name", "content", "written"),
    [
        ("a.ts", "const a = `Hi T`, b = 'T'", "const a = `Hi O'Neil \\${x}`, b = 'O\\'Neil ${x}'"),
        ("a.sh", "echo 'T' \"T\" T", """echo 'O'\\''Neil ${x}' "O'Neil \\${x}" 'O'"'"'Neil ${x}'"""),
        ("a.html", "<a title='T'>T</a>", "<a title='O&#x27;Neil ${x}'>O'Neil ${x}</a>"),
        ("a.py", "x = r'T'", None),
        ("a.toml", "a = 'T'", None),
        (".env.local", "A='T'", None),
    ],
)
def test_or_the_call_is_refused_with_the_reason(bench, name, content, written):
    bench.policy(rules=[{"to": "self", "effect": "allow"}])
    done = bench.write(name, content.replace("T", bench.save("v", "identity.name", "O'Neil ${x}")))
    if written:
        assert done.sent["content"] == written
    else:
        assert done.code == "TOKEN_UNSAFE_HERE" and "`content`" in done.text


def test_a_value_loses_the_escapes_of_the_place_that_it_was_read_in(bench):
    token = bench.read("a.json", '{"full_name": "Jos\\u00e9 O\'Brien"}').tokens[0]
    assert bench.write("b.md", f"Call {token}").sent["content"] == "Call José O'Brien"
    assert bench.write("b.json", f'["{token}"]').sent["content"] == '["Jos\\u00e9 O\'Brien"]'


def test_a_new_row_of_the_same_file_is_quoted_and_the_old_rows_keep_their_bytes(bench):
    table = f'id,address\n1,"{ADDRESS}"\n'
    seen = bench.read("a.csv", table)
    written = bench.write("a.csv", f"{seen.text}2,{seen.tokens[0]}\n").sent["content"]
    assert written == f'{table}2,"{ADDRESS}"\n'
    ragged = f"id,note\n1,{ADDRESS}\n"
    assert bench.write("b.csv", bench.read("b.csv", ragged).text).sent["content"] == ragged


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.sh", 'export DB_PASSWORD="Zx9\\$kq7Lm2v"\n'),
        ("a.php", '<?php\n$password = "Zx9\\$kq7Lm2v";\n'),
        ("a.py", 'password = r"Zx9\\kq7!Lm2v"\n'),
        ("a.env", 'DB_PASSWORD="Zx9\\kq7!Lm2v"\n'),
        ("a.yaml", "address: |\n  12 Beacon Street\n  Boston, MA 02116\n"),
        ("a.csv", "name,street,city,state\nMaria Gonzalez,12 Beacon Street, Boston, MA 02116\n"),
        ("a.ics", "LOCATION:12 Beacon Street\\, Boston\\, MA 02116\n"),
    ],
)
def test_a_copy_of_a_file_has_the_same_bytes(bench, name, content):
    shown = bench.read(name, content)
    copy = {"path": str(bench.folder / f"copy-{name}"), "content": shown.text}
    assert shown.tokens
    assert allowed(bench, "files.write_file", copy).sent["content"] == content
