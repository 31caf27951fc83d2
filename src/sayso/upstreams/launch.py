"""Starts a local upstream with its environment, keeps the tail of its stderr, and ends its process tree."""

import os
import re
import shutil
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import Any, TextIO

import anyio
from mcp.client.stdio import get_default_environment

from sayso.errors import InputError
from sayso.policy.model import Upstream
from sayso.terms import SavedItem
from sayso.tokens import ITEM_KEY, saved_pattern
from sayso.upstreams import jsonrpc
from sayso.upstreams.jsonrpc import open_messages

# The SDK adds PATH, HOME and the like. These let a server work behind a proxy and in the owner's locale.
_INHERITED = re.compile(
    r"(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|LANG|LC_\w+|TZ|TMP|TMPDIR|XDG_\w+",
    re.IGNORECASE,
)
_REFERENCE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}|" + saved_pattern(f"({ITEM_KEY})"))

Saved = Mapping[str, SavedItem]


def environment(upstream: Upstream, saved: Saved, *, inherit_all: bool = False) -> dict[str, str]:
    """Build a server's environment. `inherit_all` passes on all but Sayso's own, for a wrapped server."""
    inherited = {
        name: value for name, value in os.environ.items() if inherit_all or _INHERITED.fullmatch(name)
    }
    return {**{n: v for n, v in inherited.items() if not _is_ours(n)}, **expanded(upstream.env, saved)}


def expanded(values: Mapping[str, str], saved: Saved) -> dict[str, str]:
    return {name: expand(value, saved) for name, value in values.items()}


def expand(text: str, saved: Saved | None = None) -> str:
    """Fill in `${NAME}`, `${NAME:-default}` and, given the saved items, `{{vault:key}}`."""

    def value(match: re.Match[str]) -> str:
        name, default, key = match.groups()
        if key and saved is None:
            return match[0]
        if key and saved is not None:
            if key.lower() not in saved:
                raise InputError(f"the saved item `{key}` does not exist; add it with `sayso vault add`")
            return saved[key.lower()].value
        if _is_ours(name):
            raise InputError(f"${{{name}}} is Sayso's own and never reaches an upstream")
        found = os.environ.get(name, default)
        if found is None:
            raise InputError(f"the variable {name} is not set")
        return found

    return _REFERENCE.sub(value, text)


def word(text: str, saved: Saved | None = None) -> str:
    """A word of the command line, with `~` and variables filled in as a shell would have."""
    text = expand(text, saved)
    return str(Path.home()) + text[1:] if re.match(r"~($|[/\\])", text) else text


def _is_ours(name: str) -> bool:
    return name.upper() in ("SAYSO_MASTER_KEY", "SAYSO_DATABASE_URL", "SAYSO_OWNER_TOKEN", "SAYSO_HOME")


class StderrTail:
    """The last lines of a server's stderr. They may hold private values, so they are never passed on raw."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=20)
        self._reader: threading.Thread | None = None

    @contextmanager
    def pipe(self) -> Iterator[TextIO]:
        read_end, write_end = os.pipe()
        self._lines.clear()
        self._reader = threading.Thread(target=self._read, args=(read_end,), daemon=True)
        self._reader.start()
        with os.fdopen(write_end, "w", encoding="utf-8") as pipe:
            yield pipe

    def text(self, *, has_ended: bool = True) -> str:
        if self._reader and has_ended:
            self._reader.join(0.2)
        return "".join(self._lines.copy()).strip()

    def _read(self, read_end: int) -> None:
        with os.fdopen(read_end, encoding="utf-8", errors="replace") as pipe:
            while line := pipe.readline(100_000):
                # A cut line could hold the half of a value that no detector knows.
                self._lines.append(line if len(line) <= 2000 else "[a long line]\n")


_GRACE_SECONDS = 1


def command_line(upstream: Upstream, saved: Saved, path: str | None) -> list[str]:
    """Build the command line, with the program's full path: Windows does not find `npx.cmd` as `npx`."""
    command = word(upstream.command or "")
    found = shutil.which(command, path=path)
    is_relative = upstream.cwd and ("/" in command or "\\" in command)
    if not found and not is_relative:
        raise InputError(f"the command `{command}` was not found; install it or give its full path")
    return [command if is_relative else str(found), *(word(each, saved) for each in upstream.args)]


@asynccontextmanager
async def started(
    upstream: Upstream, saved: Saved, stderr: StderrTail, *, inherit_all: bool
) -> AsyncIterator[tuple[Any, Any]]:
    variables = get_default_environment() | environment(upstream, saved, inherit_all=inherit_all)
    words = command_line(upstream, saved, variables.get("PATH"))
    with ExitStack() as closing:
        with stderr.pipe() as errors:
            cwd = upstream.cwd and word(upstream.cwd)
            process, ends, close_stdin = await _spawn(words, variables, errors, cwd, closing)

        async def end_with_it(scope: anyio.CancelScope) -> None:
            # A child of the server may keep the pipe open after the server is gone.
            await _exit_of(process, 0.5)
            scope.deadline = anyio.current_time() + _GRACE_SECONDS

        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(end_with_it, tasks.cancel_scope)
                async with open_messages(ends, from_upstream=True) as streams:
                    yield streams
                tasks.cancel_scope.cancel()
        finally:
            with anyio.CancelScope(shield=True):
                await _stop(process, close_stdin)


async def _spawn(
    words: list[str], environment: dict[str, str], stderr: TextIO, cwd: str | None, closing: ExitStack
) -> tuple[Any, jsonrpc.Pipes, Callable[[], Awaitable[None]]]:
    """The process, its pipes, and a way to close its input."""
    if sys.platform == "win32":
        from mcp.os.win32.utilities import create_windows_process

        process: Any = await create_windows_process(words[0], words[1:], environment, stderr, cwd)
        return process, jsonrpc.Pipes(process.stdout.receive, process.stdin.send), process.stdin.aclose
    (its_input, sink), (source, its_output) = (
        [closing.enter_context(FileIO(end, mode)) for end, mode in zip(os.pipe(), "rw", strict=True)]
        for _ in range(2)
    )
    with its_input, its_output:
        process = await anyio.open_process(
            words,
            env=environment,
            stdin=its_input,
            stdout=its_output,
            stderr=stderr,
            cwd=cwd,
            start_new_session=True,
        )
    return process, jsonrpc.of_descriptors(source.fileno(), sink.fileno()), anyio.wrap_file(sink).aclose


async def _exit_of(process: Any, interval: float) -> None:
    # asyncio's own wait also waits for the pipes to close.
    while process.returncode is None:
        await anyio.sleep(interval)


async def _stop(process: Any, close_stdin: Callable[[], Awaitable[None]]) -> None:
    """Ask by closing stdin. Then end the whole tree, even if its root went quietly."""
    with anyio.move_on_after(_GRACE_SECONDS), suppress(OSError, anyio.BrokenResourceError):
        await close_stdin()
        await _exit_of(process, 0.01)
    if sys.platform == "win32":
        from mcp.os.win32.utilities import terminate_windows_process_tree

        await terminate_windows_process_tree(process)
    else:
        from mcp.os.posix.utilities import terminate_posix_process_tree

        await terminate_posix_process_tree(process, _GRACE_SECONDS)
    with anyio.move_on_after(_GRACE_SECONDS), suppress(OSError, AttributeError):
        await process.aclose()
