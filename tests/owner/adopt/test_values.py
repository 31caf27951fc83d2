import pytest

from sayso.upstreams import launch
from tests.owner.adopt.desk import SECRET

RANDOM = "Zk3q9Lw0Pb7Rt2Vx8Nc4Hs6"


@pytest.mark.parametrize(
    ("entry", "secret"),
    [
        ({"env": {"SERVICE_TOKEN": "test-secret"}}, "test-secret"),
        ({"env": {"PGPASSWORD": "notes"}}, "notes"),
        ({"env": {"LICENCE": RANDOM}}, RANDOM),
        ({"env": {"HEADERS": f'{{"Authorization": "Bearer {SECRET}", "Version": "2"}}'}}, SECRET),
        ({"env": {"API_KEY": "a${b}c-123"}}, "a${b}c-123"),
        ({"args": ["--api-key", SECRET, "--region", "eu"]}, SECRET),
        ({"args": [f"--token={SECRET}"]}, SECRET),
        ({"args": ["-e", f"DB_PASSWORD={SECRET}"]}, SECRET),
        ({"args": ["-e", f"LICENCE={RANDOM}"]}, RANDOM),
        ({"args": ["--header", f"Authorization: Bearer {SECRET}"]}, SECRET),
        ({"args": ["postgresql://app:p%40ss-w0rd@localhost/shop"]}, "p%40ss-w0rd"),
        ({"args": [SECRET], "env": {"API_KEY": SECRET}}, SECRET),
        ({"url": f"https://a.example/mcp?region=eu&key={SECRET}"}, SECRET),
        ({"url": f"https://a.example/s/{RANDOM}/mcp"}, RANDOM),
        ({"url": "https://a.example", "headers": {"Authorization": "letmein"}}, "letmein"),
        ({"url": "https://a.example", "headers": {"Cookie": "a=1; b=2", "X-Region": "eu"}}, "a=1; b=2"),
    ],
)
def test_a_secret_becomes_a_saved_item_and_its_token_takes_its_place(desk, entry, secret):
    desk.config("claude-desktop", {"notes": entry if "url" in entry else {"command": "x", **entry}})
    desk.adopt("claude-desktop")
    ((key, value),) = desk.saved.items()
    assert value == secret
    moved = desk.policy.upstreams["notes"].model_dump(include=set(entry))
    assert repr(moved) == repr({name: entry[name] for name in moved}).replace(secret, f"{{{{vault:{key}}}}}")


def test_plain_settings_stay_plain(desk):
    env = {
        "REGION": "eu", "MAX_TOKENS": "4000", "USE_AUTH": "true", "AUTH_MODE": "oauth", "SORT_KEY": "name",
        "GOOGLE_APPLICATION_CREDENTIALS": "/keys/gcp.json", "SSH_KEY": "C:\\keys\\id", "API_KEY": "",
        "TOKEN_URL": "https://a.example/token", "DATABASE_ID": RANDOM, "MODEL": "big-4-5-20250101",
        "ODD": "yes: [1, #2]", "ZERO": "010", "NONE": "null", "LINES": "a\nb ",
    }  # fmt: skip
    args = ["-y", "@scope/server@1.2.3", "--no-auth", "stdio-mode", "8080", "C:\\My Files\\notes", "", "a?b"]
    desk.config("claude-desktop", {"notes": {"command": "x", "args": args, "env": env | {"PORT": 80}}})
    desk.adopt("claude-desktop")
    notes = desk.policy.upstreams["notes"]
    assert (notes.args, notes.env, desk.saved) == (args, env | {"PORT": "80"}, {})


@pytest.mark.parametrize(
    ("client", "variable"),
    [
        ("claude-code", "${TOKEN:-}"),
        ("cursor", "${env:TOKEN}"),
        ("vscode", "${input:my-token}"),
        ("gemini", "$TOKEN"),
        ("windsurf", "${file:~/token}"),
    ],
)
def test_a_variable_stays_for_the_client_to_fill_in(desk, client, variable):
    local = {"command": "x", "env": {"API_KEY": variable}}
    remote = {"url": "https://a.example/mcp", "headers": {"Authorization": f"Bearer {variable}"}}
    desk.config(client, {"local": local, "remote": remote})
    desk.adopt(client)
    servers, upstreams = desk.servers(client), desk.policy.upstreams
    assert (servers["local"]["env"]["API_KEY"], upstreams["local"].env) == (
        variable,
        {"API_KEY": "${API_KEY}"},
    )
    (name,) = (name for name, value in servers["remote"]["env"].items() if value == variable)
    assert upstreams["remote"].headers == {"Authorization": f"Bearer ${{{name}}}"}
    assert desk.saved == {}


def test_a_secret_beside_a_variable_is_still_saved(desk):
    desk.config("cursor", {"db": {"command": "x", "args": [f"postgres://app:{SECRET}@${{env:HOST}}/shop"]}})
    desk.adopt("cursor")
    assert desk.servers("cursor")["db"]["args"][-1] == "postgres://app:{{vault:db_secret}}@${env:HOST}/shop"


@pytest.mark.parametrize("client", ["claude-desktop", "claude-code", "cursor"])
def test_a_variable_meant_for_the_server_reaches_it_unfilled(desk, client):
    entry = {
        "command": "x",
        "args": ["--header", "Authorization:${AUTH}"],
        "env": {"AUTH": f"Bearer {SECRET}"},
    }
    desk.config(client, {"bridge": entry})
    desk.adopt(client)
    assert [*map(launch.expand, desk.policy.upstreams["bridge"].args)] == entry["args"]
    assert desk.saved == {"bridge_auth": SECRET}


@pytest.mark.parametrize(
    ("client", "entry"),
    [
        ("cursor", {"command": "x", "envFile": ".env"}),
        ("codex", {"command": "x", "env_vars": ["TOKEN"]}),
        ("gemini", {"command": "x", "cwd": "./tools"}),
        ("claude-code", {"command": "docker", "args": ["run", "-e", "TOKEN", "image"]}),
    ],
)
def test_the_command_stays_in_an_entry_that_the_client_adds_to(desk, client, entry):
    desk.config(client, {"notes": entry})
    desk.adopt(client)
    after = desk.servers(client)["notes"]
    assert after["args"][after["args"].index("--") + 1 :] == [entry["command"], *entry.get("args", [])]
    assert all(after[key] == entry[key] for key in entry.keys() - {"command", "args"})


def test_a_projects_relative_paths_keep_their_meaning(desk, tmp_path):
    path = desk.config(
        "cursor", {"own": {"command": "node", "args": ["./s.js"]}}, tmp_path / ".cursor/mcp.json"
    )
    desk.adopt("cursor")
    assert desk.servers("cursor", path)["own"]["args"][-3:] == ["--", "node", "./s.js"]
    desk.adopt("cursor", "--undo")
    desk.adopt("cursor", "--merge")
    assert desk.policy.file.upstreams[-1].cwd == str(tmp_path)


def test_codex_is_told_to_pass_on_the_variables_of_a_remote_server(desk):
    entry = {
        "url": "https://a.example",
        "bearer_token_env_var": "TOKEN",
        "env_http_headers": {"X-Org": "ORG"},
    }
    desk.config("codex", {"mail": entry | {"tool_timeout_sec": 9}})
    desk.adopt("codex")
    after = desk.servers("codex")["mail"]
    assert (after["env_vars"], after["tool_timeout_sec"]) == (["ORG", "TOKEN"], 9)
    assert not after.keys() & entry.keys()
    assert desk.policy.upstreams["mail"].headers == {"X-Org": "${ORG:-}", "Authorization": "Bearer ${TOKEN}"}


@pytest.mark.parametrize(
    ("client", "entry", "transport"),
    [
        ("claude-code", {"type": "sse", "url": "https://a.example/mcp"}, "sse"),
        ("vscode", {"type": "http", "url": "https://a.example/sse"}, None),
        ("windsurf", {"serverUrl": "https://a.example/sse/?a=b"}, "sse"),
        ("gemini", {"httpUrl": "https://a.example/"}, None),
        ("gemini", {"url": "https://a.example/events"}, "sse"),
        ("cline", {"url": "https://a.example/mcp"}, "sse"),
        ("cline", {"transport": {"type": "streamableHttp", "url": "https://a.example/mcp"}}, None),
    ],
)
def test_a_remote_server_keeps_its_transport(desk, client, entry, transport):
    desk.config(client, {"mail": entry})
    desk.adopt(client)
    assert desk.policy.upstreams["mail"].transport == transport
    after = desk.servers(client)["mail"]
    reached = after["transport"] if "transport" in entry else after
    assert reached.pop("type", "stdio") == "stdio"
    assert reached.keys() == {"command", "args", "env"}
    assert "Nothing to change" in desk.adopt(client)
