"""The main job, on the real filesystem, git and SQLite servers."""

import ast
import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.processes import TOKEN, real_server, upstream

KEY = "sk_" + "live_" + "4eC39HqLyjWDarjtT1zdp7dc"
FILES = {
    "customers.csv": (
        "id,name,email,phone,address,dob,card,ssn,plan\n"
        '1,Imogen Vasquez,imogen@example.com,+1 415 555 0142,"12 Alder Street, Oakland",1988-03-14,'
        "4242 4242 4242 4242,078-05-1120,team\n"
        "2,Zoë O'Hara,zoe@example.org,020 7946 0321,4 Mill Lane,02/11/1979,"
        "5555555555554444,219-09-9999,free\n"
    ),
    ".env": (
        f"DB_PASSWORD=plum-Tree-91 # old\nSTRIPE_KEY='{KEY}'\n"
        "DATABASE_URL=postgres://app:fig-Vine-77@db.internal/app\nPORT=80\n"
    ),
    "config.json": '{"password":"kiwi-Bush-55","port":80,"owner":'
    '{"name":"Tobias Okonkwo","phone":4155550177}}',
    "app.py": 'TOKEN = "lime-Root-4821"  # team\npassword = get_password()\nADMIN = "root@corp-mail.io"\n',
}
EDITS = {
    "customers.csv": ("team", "gold"),
    ".env": ("old", "new"),
    "config.json": (":80", ":81"),
    "app.py": ("team", "ours"),
}
PRIVATE = ["Imogen", "Vasquez", "imogen@", "555 0142", "Alder", "1988-03-14", "4242 4242", "078-05",
           "Hara", "zoe@", "7946", "Mill Lane", "02/11/1979", "55554444", "219-09", "plum-Tree", KEY,
           "fig-Vine", "kiwi-Bush", "Okonkwo", "4155550177", "lime-Root", "root@"]  # fmt: skip


def leaked(text):
    return [value for value in PRIVATE if value in text]


@pytest.fixture
def notes(owner):
    folder = owner.folder / "notes"
    folder.mkdir()
    for name, content in FILES.items():
        (folder / name).write_bytes(content.encode())
    return folder


def test_files_are_read_written_back_and_edited_across_a_restart(owner, notes):
    owner.policy(upstream("files", real_server("filesystem"), notes))
    first = owner.connect()
    seen = {name: first.text("files_read_text_file", path=str(notes / name)) for name in FILES}
    assert json.loads(seen["config.json"])["port"] == 80
    assert "password = get_password()" in seen["app.py"]
    first.close()

    second = owner.connect()
    for name, content in FILES.items():
        second.text("files_write_file", path=name, content=seen[name])
        assert (notes / name).read_bytes() == content.encode()
        old, new = EDITS[name]
        line = next(line for line in seen[name].splitlines() if old in line)
        assert TOKEN.search(line)
        second.text(
            "files_edit_file", path=name, edits=[{"oldText": line, "newText": line.replace(old, new)}]
        )
        assert (notes / name).read_bytes() == content.replace(old, new).encode()
    stored = owner.everything_stored().decode("latin-1")
    assert leaked(first.heard + second.heard + first.stderr + second.stderr) == []
    assert [value for value in leaked(stored) if len(value) > 4] == []


def test_a_file_saved_on_windows_goes_home_intact(owner, notes):
    content = ("\ufeffExport\n\n" + FILES["customers.csv"].replace(",", ";")).replace("\n", "\r\n").encode()
    (notes / "export.csv").write_bytes(content)
    client = owner.connect("--", *real_server("filesystem"), notes)
    client.text("write_file", path="export.csv", content=client.text("read_text_file", path="export.csv"))
    assert (notes / "export.csv").read_bytes() == content
    assert leaked(client.heard) == []


def test_a_password_is_never_mailed_and_stays_masked_under_a_new_key(owner, notes):
    mailer = owner.mailer()
    owner.policy(upstream("files", real_server("filesystem"), notes), mailer)
    client = owner.connect()
    token = TOKEN.search(client.text("files_read_text_file", path=".env"))[0]
    assert "HARD_LINE" in client.refusal("mailer_send_email", to="it@example.net", body=f"It is {token}")
    assert mailer.received == []

    client.text("files_edit_file", path=".env", edits=[{"oldText": "DB_PASSWORD", "newText": "GREETING"}])
    assert "GREETING=plum-Tree-91" in (notes / ".env").read_text(encoding="utf-8")
    assert f"GREETING={token}" in owner.connect().text("files_read_text_file", path=".env")
    assert leaked(client.heard) == []


def test_a_token_finds_and_updates_its_row(owner):
    path = owner.folder / "shop.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE customers (id, name, email, plan)")
        rows = [
            (1, "Imogen Vasquez", "imogen@example.com", "team"),
            (2, "Zoë O'Hara", "zoe@example.org", "free"),
        ]
        database.executemany("INSERT INTO customers VALUES (?, ?, ?, ?)", rows)
    owner.policy(upstream("db", real_server("sqlite"), "--db-path", path))
    client = owner.connect()
    zoe = ast.literal_eval(client.text("db_read_query", query="SELECT * FROM customers"))[1]
    assert (
        client.text("db_read_query", query=f"SELECT id FROM customers WHERE email = '{zoe['email']}'")
        == "[{'id': 2}]"
    )
    client.text("db_write_query", query=f"UPDATE customers SET plan = 'team' WHERE name = '{zoe['name']}'")
    assert (
        client.text("db_read_query", query="SELECT count(*) n FROM customers WHERE plan = 'team'")
        == "[{'n': 2}]"
    )
    assert leaked(client.heard) == []


def test_a_change_is_reviewed_and_committed_with_git(owner, notes):
    def git(*words):
        return subprocess.run(["git", "-C", notes, *words], check=True, capture_output=True, text=True).stdout

    git("init")
    git("config", "user.name", "Imogen Vasquez")
    git("config", "user.email", "imogen@example.com")
    git("add", ".")
    git("commit", "-m", "Start")
    (notes / "app.py").write_text(FILES["app.py"] + "DEBUG = True\n", encoding="utf-8")
    owner.policy(upstream("git", real_server("git"), "--repository", notes))
    client, repo = owner.connect(), {"repo_path": str(notes)}
    assert git("rev-parse", "HEAD").strip() in client.text("git_git_log", **repo)
    assert "PORT=80" in client.text("git_git_show", revision="HEAD", **repo)
    assert "+DEBUG = True" in client.text("git_git_diff_unstaged", **repo)
    client.text("git_git_add", files=["app.py"], **repo)
    client.text("git_git_commit", message="Debug", **repo)
    assert git("log", "-1", "--format=%s").strip() == "Debug"
    assert leaked(client.heard) == []
