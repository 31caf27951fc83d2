import pytest

from tests.doors.hooks.coder import Coder


@pytest.fixture
def coder(bench, monkeypatch, tmp_path):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    return Coder(bench)
