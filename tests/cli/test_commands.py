import json
import subprocess

import pytest

from tests.processes import SAYSO, TOKEN, tool


def test_init_makes_a_valid_policy_and_keeps_what_exists(owner):
    owner.run("init")
    owner.run("policy", "validate")
    before = {name: (owner.home / name).read_bytes() for name in ("policy.yaml", "master.key")}
    assert "kept as it is" in owner.run("init").stdout
    assert before == {name: (owner.home / name).read_bytes() for name in before}
    assert "lists no upstreams" in owner.run("run", status=2).stderr


@pytest.mark.parametrize("fault", ["wrong", "missing", "not 32 bytes"])
def test_a_bad_master_key_says_so_and_changes_nothing(owner, fault):
    owner.policy(owner.recorder("s", tool("get")))
    owner.run("vault", "add", "email", "--type", "contact.email", stdin="me@example.com")
    env = {"wrong": owner.run("keygen").stdout, "missing": "", "not 32 bytes": "abc"}[fault]
    if fault == "missing":
        (owner.home / "master.key").unlink()
    before = {path: path.read_bytes() for path in owner.home.iterdir()}
    for command in (["run"], ["init"], ["vault", "remove", "email"]):
        assert f"is {fault}" in owner.run(*command, status=1, SAYSO_MASTER_KEY=env).stderr
    assert {path: path.read_bytes() for path in owner.home.iterdir()} == before


def test_saved_items_are_added_scanned_for_listed_and_removed(owner):
    owner.run(
        "vault",
        "add",
        "Work",
        "--type",
        "identity.employment",
        "--meta",
        "city=Leeds",
        stdin="\ufeffQuillon Labs\r\n",
    )
    assert owner.json("vault", "list") == [
        {"key": "work", "type": "identity.employment", "token": "{{vault:work}}", "meta": ["city"]}
    ]
    assert b"Quillon" not in owner.everything_stored() and b"Leeds" not in owner.everything_stored()
    (owner.folder / "a.txt").write_bytes("😀\r\nat QUILLON-LABS".encode())
    assert owner.json("scan", "a.txt") == {
        "file": "a.txt",
        "findings": [{"type": "identity.employment", "start": 6, "end": 18}],
    }
    assert owner.run("scan", "a.txt").stdout == "a.txt:2:4: identity.employment (work)\n"
    owner.run("vault", "remove", "work")
    assert "no saved item" in owner.run("vault", "remove", "work", status=2).stderr


@pytest.mark.parametrize(
    ("words", "stdin", "message"),
    [
        (["x", "--type", "email"], "a", "Did you mean `contact.email`"),
        (["x", "--type", "contact.email"], " \n", "Nothing was saved"),
        (["x", "--type", "location.precise", "--meta", "lat=91", "--meta", "lon=0"], "a", "decimal degrees"),
        (["med_sertraline", "--type", "health.mental"], "Sertraline", "gives the value away"),
    ],
)
def test_a_bad_item_is_refused_with_the_next_step(owner, words, stdin, message):
    assert message in owner.run("vault", "add", *words, stdin=stdin, status=2).stderr


def test_scan_goes_on_past_a_file_that_it_cannot_read_and_makes_no_home(owner):
    (owner.folder / "a.bin").write_bytes(b"\xff\xfe")
    done = owner.run("scan", "none.txt", "a.bin", "-", stdin="ana@example.com", status=2)
    assert done.stdout == "-:1:1: contact.email\n"
    assert "none.txt" in done.stderr and "a.bin is not UTF-8" in done.stderr
    assert not owner.home.exists()


def test_reveal_works_on_a_terminal_only_and_is_recorded(owner):
    owner.policy(owner.recorder("s", tool("get", reply="ana@example.com")))
    token = owner.connect("--agent", "bot").text("s_get")
    assert "ana@" not in owner.run("reveal", stdin=token, status=1).stdout
    assert "Hi ana@example.com" in owner.on_terminal("reveal", typed=[("Paste", f"Hi {token}\n\x04")])
    assert owner.ledger()[-1]["values"] == [{"type": "contact.email", "count": 1, "tokens": [token]}]


def test_an_export_verifies_until_it_is_edited(owner):
    assert "no ledger" in owner.run("audit", "verify", status=1).stderr
    owner.run("vault", "add", "a", "--type", "contact.email", stdin="me@example.com")
    owner.run("audit", "export", "--output", "out.jsonl")
    assert "Intact: 2 entries" in owner.run("audit", "verify", "--file", "out.jsonl").stdout
    export = owner.folder / "out.jsonl"
    export.write_bytes(export.read_bytes().replace(b"saved", b"other"))
    assert "Broken at entry 2" in owner.run("audit", "verify", "--file", export, status=1).stdout
    assert [entry["seq"] for entry in owner.json("audit", "list", "-n", 1)] == [2]


def test_tail_follows_what_other_processes_write(owner):
    owner.run("init")
    with subprocess.Popen([*SAYSO, "audit", "tail", "--json"], stdout=subprocess.PIPE) as tail:
        try:
            assert json.loads(tail.stdout.readline())["seq"] == 1
            owner.run("vault", "add", "a", "--type", "contact.email", stdin="me@example.com")
            assert json.loads(tail.stdout.readline())["event"] == "saved"
        finally:
            tail.kill()


def test_a_mistyped_policy_key_stops_start_up(owner):
    (owner.folder / "p.yaml").write_text("upstreams:\n  - id: a\n    comand: x\n", encoding="utf-8")
    expected = "p.yaml:3: unknown key `comand`. Did you mean `command`?"
    assert expected in owner.run("policy", "validate", "--config", "p.yaml", status=1).stderr
    assert expected in owner.run("run", "--config", "p.yaml", status=2).stderr


def test_the_demo_runs_through_and_leaves_the_owners_home_alone(owner):
    shown = owner.run("demo").stdout
    model_side = "".join(line[: len(line) // 2] for line in shown.splitlines() if line.count("│") == 3)
    assert "imogen.vasquez@example.com" in shown and TOKEN.search(model_side)
    assert not [value for value in ("Imogen", "imogen", "walnut", "4242", "5555 5555") if value in model_side]
    assert "to: imogen.vasquez@example.com" in shown
    assert "HARD_LINE" in shown and "Intact" in shown
    assert not owner.home.exists()


def test_a_limit_past_the_stores_integers_is_bad_usage(owner):
    assert "--limit" in owner.run("audit", "list", "--limit", "9" * 23, status=2).stderr


def test_answers_grants_sessions_and_erasing_work_while_the_policy_is_broken(owner):
    owner.run("init")
    (owner.home / "policy.yaml").write_text("no_such_key: 1", encoding="utf-8")
    for words in ("approvals list", "grants", "sessions", "token", "erase --older-than 1d --yes"):
        owner.run(*words.split())
    owner.run("vault", "list", status=2)
