import sys
from pathlib import Path

import pytest

from sayso.owner.adopt.clients import clients
from sayso.policy import bundled
from tests.owner.adopt.desk import NOTES


@pytest.mark.parametrize("platform", ["darwin", "win32", "linux"])
def test_agents_may_change_no_clients_config(platform, monkeypatch):
    monkeypatch.setattr(sys, "platform", platform)
    paths = [Path(str(p).replace("*", "x").casefold()) for c in clients().values() for p in c.usual_paths()]
    assert len(paths) > 20
    assert [path for path in paths if not any(map(path.match, bundled.table("client_settings")))] == []


@pytest.mark.parametrize(
    ("platform", "folder"),
    [
        ("darwin", "Library/Application Support"),
        ("win32", "appdata"),
        ("win32", "localappdata/Packages/Claude_abc/LocalCache/Roaming"),
        ("linux", "xdg_config_home"),
    ],
)
def test_claude_desktop_is_found_on_each_platform(platform, folder, desk, monkeypatch):
    path = desk.config("claude-desktop", {}, Path.home() / folder / "Claude/claude_desktop_config.json")
    monkeypatch.setattr(sys, "platform", platform)
    assert clients()["claude-desktop"].configs() == [path]


def test_a_clients_own_variable_moves_its_config(desk, monkeypatch, tmp_path):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "elsewhere"))
    path = desk.config("codex", {"notes": NOTES}, tmp_path / "elsewhere/config.toml")
    assert clients()["codex"].configs() == [path]


def test_the_help_and_the_docs_name_every_client(desk):
    page = (Path(__file__).parents[3] / "docs/adopt.md").read_text(encoding="utf-8")
    said = "".join(desk.sayso("adopt", "--help").split())
    assert [name for name in clients() if name not in said or f"`{name}`" not in page] == []
