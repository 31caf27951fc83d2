import json
import os
import sys
import threading
from pathlib import Path

import pytest

from sayso.adapters.notifications import command, notify

AWKWARD = """-e "quoted" 'too' $(name) <b>&"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="the stand-in program is notify-send")


@pytest.fixture
def desktop(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The only folder on PATH, on a machine that seems to have a display."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DISPLAY", "stand-in")
    return tmp_path


def install(folder: Path, code: str, interpreter: str = sys.executable) -> None:
    program = folder / "notify-send"
    program.write_text(f"#!{interpreter}\nimport json, os, signal, sys\n{code}\n", encoding="utf-8")
    program.chmod(0o700)


def wait_for_children() -> None:
    for thread in threading.enumerate():
        if thread.name == "sayso-notify":
            thread.join(20)
            assert not thread.is_alive()


@linux
def test_the_program_gets_the_text_and_nothing_else_of_ours(
    desktop: Path, monkeypatch: pytest.MonkeyPatch, capfd: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setenv("SAYSO_MASTER_KEY", "made-up")
    seen = "[sys.argv[1:], list(os.environ), os.readlink('/proc/self/fd/0'), os.getpid()]"
    install(desktop, f"print('out'); open(sys.argv[0] + '.json', 'w').write(json.dumps({seen})); exit('err')")
    assert notify("-u", "A call\0waits") is True
    wait_for_children()
    words, variables, stdin, pid = json.loads((desktop / "notify-send.json").read_bytes())
    assert words == ["--app-name=Sayso", "--", "-u", "A call waits"]
    assert "DISPLAY" in variables and not any(name.startswith("SAYSO_") for name in variables)
    assert stdin == os.devnull
    assert capfd.readouterr() == ("", "")
    with pytest.raises(ChildProcessError):
        os.waitpid(pid, os.WNOHANG)


@linux
def test_the_caller_does_not_wait_for_the_program(desktop: Path) -> None:
    os.mkfifo(desktop / "notify-send.pipe")
    install(desktop, "open(sys.argv[0] + '.pipe', 'w').write('still running')")
    assert notify("Sayso", "A call waits") is True
    assert (desktop / "notify-send.pipe").read_bytes() == b"still running"
    wait_for_children()


@linux
def test_a_program_that_hangs_is_ended(desktop: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("sayso.adapters.notifications._PATIENCE_SECONDS", 0)
    install(desktop, "signal.pause()")
    assert notify("Sayso", "A call waits") is True
    wait_for_children()


@linux
def test_without_a_desktop_nothing_is_shown(desktop: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    install(desktop, "")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS"):
        monkeypatch.delenv(name, raising=False)
    assert notify("Sayso", "A call waits") is False


@linux
def test_a_missing_or_broken_program_shows_nothing(desktop: Path) -> None:
    assert notify("Sayso", "A call waits") is False
    install(desktop, "", interpreter=str(desktop / "missing"))
    assert notify("Sayso", "A call waits") is False


@linux
def test_a_program_in_the_working_folder_is_not_run(desktop: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    install(desktop, "")
    monkeypatch.chdir(desktop)
    monkeypatch.setenv("PATH", ".")
    assert notify("Sayso", "A call waits") is False


def test_linux_gets_a_body_with_its_markup_escaped() -> None:
    words, _ = command("linux", AWKWARD, r"<b>&\074")
    assert words[-3:] == ["--", AWKWARD, r"&lt;b&gt;&amp;\\074"]


def test_macos_gets_the_text_as_arguments_of_a_fixed_script() -> None:
    words, _ = command("darwin", AWKWARD, "body")
    assert words[:-2] == command("darwin", "", "")[0][:-2]
    assert (words[0], words[-3:]) == ("osascript", ["sayso", AWKWARD, "body"])


def test_windows_gets_the_text_as_variables_of_a_fixed_script() -> None:
    words, variables = command("win32", AWKWARD, "body")
    assert words == command("win32", "", "")[0]
    assert variables == {"TOAST_TITLE": AWKWARD, "TOAST_BODY": "body"}
    assert words[0] == "powershell" and all(f"$env:{name}" in words[-1] for name in variables)
