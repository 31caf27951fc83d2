import json

import pytest

ENV = "DB_PASSWORD=plum-Tree-91\nDATABASE_URL=postgres://app:fig-Vine-77@db.internal/app\nPORT=80\n"
ROWS = str([{"id": 1, "last_name": "O'Brien", "email": "ana@example.com", "phone": 4155550142}])


def query(bench, sql, reply="[]"):
    return bench.call("db.read_query", {"query": sql}, reply)


@pytest.fixture
def row(bench):
    name, email, phone = query(bench, "SELECT * FROM customers", ROWS).tokens
    return {"name": name, "email": email, "phone": phone}


def test_a_file_goes_home_however_its_path_is_spelled(bench):
    seen = bench.read(".env", ENV).text
    assert bench.write("sub/../.env", seen.replace("80", "81")).sent["content"] == ENV.replace("80", "81")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("copy.txt", lambda text: text),
        (".env", lambda text: text.replace("DB_PASSWORD", "BANNER")),
        (".env", lambda text: text.replace("db.internal", "evil.example")),
        (".env", lambda text: text.replace("@db.internal", "@db.internal@evil.example")),
    ],
)
def test_a_credential_goes_home_only_to_its_own_file_key_and_host(bench, name, change):
    assert bench.write(name, change(bench.read(".env", ENV).text)).code == "APPROVAL_REQUIRED"


def test_an_edit_may_quote_a_credential_alone_but_not_move_it(bench):
    token = bench.read(".env", ENV).tokens[0]

    def edit(old, new):
        return bench.call(
            "files.edit_file",
            {"path": str(bench.folder / ".env"), "edits": [{"oldText": old, "newText": new}]},
        )

    assert edit(token, f"{token} # old").sent["edits"] == [
        {"oldText": "plum-Tree-91", "newText": "plum-Tree-91 # old"}
    ]
    assert edit("PORT=80", f"PORT={token}").code == "APPROVAL_REQUIRED"


def test_a_result_that_covers_several_files_gives_only_its_server(bench):
    paths = [str(bench.folder / ".env"), str(bench.folder / "b")]
    secret, *_, email = bench.call(
        "files.read_multiple_files", {"paths": paths}, ENV + "ana@example.com"
    ).tokens
    assert bench.write("c", email).sent["content"] == "ana@example.com"
    assert bench.write(".env", f"DB_PASSWORD={secret}").code == "APPROVAL_REQUIRED"


def test_a_value_copied_into_json_does_not_end_its_string(bench):
    token = bench.read("a.csv", 'full_name,email\nAna "Annie" Silva,a@example.com\n').tokens[0]
    assert json.loads(bench.write("b.json", json.dumps({"who": token})).sent["content"]) == {
        "who": 'Ana "Annie" Silva'
    }


def test_a_token_in_a_path_is_looked_up_on_its_own_server(bench):
    token = bench.call("files.list_directory", {"path": "."}, "[DIR] ana@example.com").tokens[0]
    assert bench.read(f"{token}/a.txt", "").sent["path"].replace("\\", "/").endswith("/ana@example.com/a.txt")


def test_sql_operands_are_restored_as_values_and_never_as_sql(bench, row):
    sql = (
        "SELECT id FROM customers WHERE last_name = '{name}' AND email IN ('x', '{email}') OR phone = {phone}"
    )
    assert query(bench, sql.format(**row)).sent["query"] == sql.format(
        name="O''Brien", email="ana@example.com", phone=4155550142
    )


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT hex('{email}')",
        "SELECT '{email}' = 'guess'",
        "SELECT * FROM customers WHERE email LIKE '{email}%'",
        "SELECT * FROM customers WHERE email = 'x{email}'",
        "SELECT * FROM customers WHERE email > '{email}'",
        "SELECT 1 -- {email}",
        "SELECT lower('{email}') FROM customers",
        "SELECT * FROM customers WHERE email = trim('{email}', 'abc')",
        "SELECT * FROM customers WHERE email = lower(substr('{email}', 1, 1))",
        "DELETE FROM customers WHERE email = '{email}'",
    ],
)
def test_a_token_anywhere_else_in_sql_is_not_home(bench, row, sql):
    assert query(bench, sql.format(**row)).code == "APPROVAL_REQUIRED"


@pytest.mark.parametrize(
    "test",
    ["lower(email) = lower('{}')", "email = '{}' COLLATE NOCASE", "upper(email) IN (upper(trim(('{}'))))"],
)
def test_a_lookup_may_ignore_case_and_padding(bench, row, test):
    sql = f"SELECT id FROM customers WHERE {test}"
    assert query(bench, sql.format(row["email"])).sent["query"] == sql.format("ana@example.com")


def test_a_credential_in_sql_goes_home_only_to_its_column(bench):
    token = query(bench, "SELECT password FROM users", "[{'password': 'plum-Tree-91'}]").tokens[0]
    assert "'plum-Tree-91'" in query(bench, f"UPDATE users SET password = '{token}'").sent["query"]
    assert (
        "'plum-Tree-91'"
        in query(bench, f"INSERT INTO users (id, password) VALUES (2, '{token}')").sent["query"]
    )
    assert query(bench, f"UPDATE users SET bio = '{token}'").code == "APPROVAL_REQUIRED"
    assert query(bench, f"SELECT 1 FROM users WHERE password = '{token}'").code == "APPROVAL_REQUIRED"


def test_on_a_partner_a_detail_goes_back_anywhere_and_a_sensitive_value_only_to_its_record(bench):
    record = "email,iban,ssn,password\nana@corp.io,DE89370400440532013000,536-22-8104,Bay-Leaf-83"
    email, iban, ssn, password = bench.call("crm.get_customer", {"id": 1}, record).tokens
    assert bench.call("crm.search", {"q": f"from {email}"}).sent == {"q": "from ana@corp.io"}
    assert bench.call("crm.update_customer", {"id": 2, "note": email}).sent
    assert bench.call("crm.update_customer", {"id": 1, "cells": [iban, ssn]}).sent
    assert bench.call("crm.update_customer", {"id": 2, "note": iban}).code == "APPROVAL_REQUIRED"
    assert bench.call("crm.update_customer", {"id": 2, "note": ssn}).code == "HARD_LINE"
    assert bench.call("crm.update_customer", {"id": 1, "note": password}).code == "HARD_LINE"


def test_another_partner_is_not_home(bench, row):
    assert bench.call("crm.create_note", {"note": row["email"]}).code == "APPROVAL_REQUIRED"


def test_an_echo_adds_no_origin(bench, row):
    bench.policy(rules=[{"data": "contact.email", "to": "crm", "effect": "allow"}])
    assert bench.call("crm.search", {"email": row["email"]}, "No ana@example.com").tokens == [row["email"]]
    bench.policy()
    assert bench.call("crm.search", {"email": row["email"]}).code == "APPROVAL_REQUIRED"


def test_a_saved_item_has_origins_and_other_spellings_come_back(bench):
    token = bench.save("phone", "contact.phone", "+1 415 555 0142")
    text = "+1 415 555 0142 or (415) 555-0142"
    seen = bench.read("me.txt", text)
    assert seen.tokens[0] == token and seen.tokens[1].startswith("<vg:PHONE:")
    assert bench.write("me.txt", seen.text).sent["content"] == text


def test_a_look_alike_goes_back_only_where_it_was_read(bench, row):
    text = f"Docs: {row['email']} and {{{{vault:ssn}}}}"
    seen = bench.read("doc.md", text).text
    assert row["email"] not in seen
    assert bench.write("doc.md", seen).sent["content"] == text
    assert bench.write("other.md", seen).code == "TOKEN_NOT_HOME"


def test_a_made_up_fixture_may_be_written_in_tier_self_but_a_masked_value_may_not(bench):
    fixture = 'user = {"email": "test@example.org", "password": "made-Up-123"}'
    assert bench.write("test_x.py", fixture).sent["content"] == fixture
    bench.read(".env", ENV)
    assert bench.write("test_x.py", "plum-Tree-91").code == "APPROVAL_REQUIRED"


def test_tokens_belong_to_one_agent(bench):
    mine, theirs = (bench.read("a", "ana@example.com", agent=name).text for name in ("a", "b"))
    assert mine != theirs
    assert bench.write("a", mine, agent="b").code == "TOKEN_UNKNOWN"
