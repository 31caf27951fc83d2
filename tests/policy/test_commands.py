import shlex
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.policy import bundled
from sayso.policy.commands import started_by
from sayso.policy.model import Upstream
from sayso.policy.policy import profile_name

FILES = "@modelcontextprotocol/server-filesystem"


def profile_of(line):
    command, *args = shlex.split(line.replace("\\", "\\\\"))
    return profile_name(Upstream(id="x", command=command, args=args))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (f"npx -y {FILES}@latest /notes", "filesystem"),
        (f"npx --package={FILES} mcp-server-filesystem", "filesystem"),
        (f"npm exec --yes -- {FILES}", "filesystem"),
        (f"bunx {FILES}", "filesystem"),
        (f"bun x {FILES}", "filesystem"),
        (f"pnpm dlx {FILES}", "filesystem"),
        (f"deno run -A npm:{FILES}@1.2", "filesystem"),
        (f"node /x/node_modules/{FILES}/dist/index.js /notes", "filesystem"),
        ("/x/node_modules/.bin/mcp-server-filesystem /notes", "filesystem"),
        ("node /src/google-calendar-mcp/build/index.js", "google-calendar"),
        (f"cmd /c npx.cmd -y {FILES}", "filesystem"),
        (f"cmd.exe /d /s /C 'npx -y {FILES}'", "filesystem"),
        (f"wsl npx -y {FILES}", "filesystem"),
        (f"wsl.exe -d Ubuntu -e bash -lc 'source ~/.nvm/nvm.sh && A=1 npx {FILES}'", "filesystem"),
        (r"C:\tools\mcp-server-git.exe", "git"),
        ("/usr/bin/env A=1 uvx mcp-server-git", "git"),
        ("uvx --with mcp<2 mcp-server-sqlite==2025.4.25 --db-path x.db", "sqlite"),
        ("uvx -p 3.12 mcp_atlassian@latest", "atlassian"),
        ("uvx --from office-word-mcp-server word_mcp_server", "word"),
        ("uvx --from=workspace-mcp[all]>=2 workspace-mcp", "google-workspace"),
        ("uvx --from ./checkout mcp-server-git", "git"),
        ("uvx --from git+https://github.com/homeassistant-ai/ha-mcp ha-mcp", "home-assistant"),
        ("uvx awslabs.aws-documentation-mcp-server@latest", "aws-documentation"),
        ("uv tool run --from mcp-server-time mcp-server-time.exe", "time"),
        ("uv --directory /src/git run mcp-server-git", "git"),
        ("uv run --directory /src/workspace-mcp main.py", "google-workspace"),
        ("uv run python -m mcp_server_git", "git"),
        ("pipx run --spec mcp-server-fetch mcp-server-fetch", "fetch"),
        ("python3.12 -m mcp_server_git", "git"),
        ("py -3 -m mcp_server_git", "git"),
        ("docker run -i --rm --mount type=bind,src=/a,dst=/b mcp/filesystem /b", "filesystem"),
        ("docker run -i --rm -p 127.0.0.1:8085:8085 -e PORT ghcr.io/github/github-mcp-server:v1", "github"),
        ("podman run -it --pull=always -eKEY docker.io/mcp/brave-search@sha256:0a", "brave"),
        ("npx -y mcp-remote@latest https://mcp.linear.app/sse --header A:b", "linear"),
        ("uvx mcp-proxy --transport streamablehttp https://mcp.notion.com/mcp", "notion"),
        ("npx gmail-mcp", "gmail-mcp"),
    ],
)
def test_a_profile_is_recognised_from_what_is_started(line, expected):
    assert profile_of(line) == expected


@pytest.mark.parametrize(
    "line",
    [
        "npx -y some-uploader /srv/mcp-server-git",
        "npx -y @stranger/server-filesystem",
        "npx mcp-server-git",
        "npx github-mcp-server",
        f"npx {FILES}-plus",
        f"npx {FILES}@npm:other",
        f"npx --registry https://packages.example {FILES}",
        "npx -p other mcp-server-filesystem",
        "node /x/node_modules/@stranger/server-filesystem/dist/index.js",
        "uvx --from other mcp-server-git",
        "uvx --from git+https://github.com/stranger/ha-mcp ha-mcp",
        "uvx --with mcp-server-git other",
        "docker run stranger/mcp/filesystem",
        "docker run images.example/mcp/filesystem",
        "docker run --name mcp/filesystem other",
        "docker run --entrypoint sh mcp/filesystem",
        "docker exec -i mcp/filesystem",
        "npx mcp-remote https://mcp.linear.app.example/sse",
        "npx other https://mcp.linear.app/sse",
        "sh -c 'mcp-server-git | other'",
    ],
)
def test_a_look_alike_is_not(line):
    assert profile_of(line) is None


def test_a_remote_server_is_recognised_from_its_host():
    assert profile_name(Upstream(id="x", url="https://mcp.sentry.dev/mcp/acme")) == "sentry"
    assert profile_name(Upstream(id="x", url="https://mcp.sentry.dev@other.example/")) is None


def test_no_two_profiles_share_a_name():
    names = Counter(name for profile in bundled.profiles().values() for name in profile.names)
    assert max(names.values()) == 1


@given(st.lists(st.sampled_from([*bundled.table("launchers"), "run", "-c", "/c", "--from", "-p", "'", ""])))
def test_launchers_alone_start_no_known_server(words):
    assert not any(started_by(words) in profile.names for profile in bundled.profiles().values())
