"""The command by which a client starts Sayso: written, and recognised again."""

import os
import re
import shutil
import sys
import sysconfig
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from sayso.home import Home

_SAYSO = re.compile(r"(.*[/\\])?sayso(\.exe|@\S+|==\S+)?", re.IGNORECASE)


class RunCommand(NamedTuple):
    """A `sayso run` command line."""

    arguments: list[str]
    """The words from `run` on."""
    only: str | None
    config: str | None
    wrapped: list[str]

    @property
    def serves_all(self) -> bool:
        return not self.only and not self.wrapped


def program() -> list[str]:
    """The words that start Sayso, by its full path, since desktop clients start with a bare PATH."""
    if script := shutil.which(str(Path(sysconfig.get_path("scripts")) / "sayso")):
        return [script]
    # Clients start servers in the project's folder. With -P, its files cannot pass for Python's modules.
    return [sys.executable, "-P", "-m", "sayso"]


def environment() -> dict[str, str]:
    """What Sayso needs of the shell's variables to find its home and the keyring. Never the master key."""
    needed = {}
    if os.environ.get("SAYSO_HOME") or os.environ.get("XDG_DATA_HOME"):
        needed["SAYSO_HOME"] = str(Home.locate().path)
    # Only this form of the address is the same after the next login.
    if re.fullmatch(r"unix:path=/run/user/\d+/bus", bus := os.environ.get("DBUS_SESSION_BUS_ADDRESS", "")):
        needed["DBUS_SESSION_BUS_ADDRESS"] = bus
    return needed


def command_line(agent: str, config: Path | None, only: str | None, wrapped: list[str]) -> list[str]:
    words = [*program(), "run", "--agent", agent]
    words += ["--only", only] if only else []
    words += ["--config", str(config)] if config else []
    return [*words, "--", *wrapped] if wrapped else words


def starts(words: list[str], command: str) -> list[str] | None:
    """The words from `command` on, if they run that command of Sayso's."""
    pairs = enumerate(pairwise(words), 1)
    return next((words[n:] for n, (a, b) in pairs if _SAYSO.fullmatch(a) and b == command), None)


def run_in(words: list[str]) -> RunCommand | None:
    if (arguments := starts(words, "run")) is None:
        return None
    end = arguments.index("--") if "--" in arguments else len(arguments)
    after = dict(pairwise(part for option in arguments[:end] for part in _split(option)))
    config = after.get("--config") or after.get("-c")
    return RunCommand(arguments, after.get("--only"), config, arguments[end + 1 :])


def is_missing(command: str) -> bool:
    """Whether a full path leads to no program, as after Sayso was installed somewhere else."""
    return Path(command).is_absolute() and not shutil.which(command)


def _split(option: str) -> list[str]:
    return option.split("=", 1) if option.startswith("--") else [option]
