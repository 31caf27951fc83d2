"""What the commands print, write and ask."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NoReturn

import typer

from sayso.errors import InputError, SaysoError, file_errors
from sayso.home import Home, replacing
from sayso.terms import Json

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def on_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def tell(text: str) -> None:
    """Print a remark to stderr, apart from the command's output."""
    print(text, file=sys.stderr)


def inert(text: str) -> str:
    """Escape whatever a terminal would obey in text from an agent or a server."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def print_json(data: Json) -> None:
    print(json.dumps(data), flush=True)


def exit_invalid(error: InputError, as_json: bool) -> NoReturn:
    if as_json:
        print_json({"ok": False, "errors": str(error).splitlines()})
    else:
        tell(inert(str(error)))
    raise typer.Exit(1) from None


def print_rows(header: Sequence[str], rows: Iterable[Sequence[object]], empty: str, as_json: bool) -> None:
    if as_json:
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        print_table(header, rows, empty)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    lines = [[inert(str(cell)).replace("\n", " ") for cell in row] for row in rows]
    if not lines:
        print(empty)
        return
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    for line in [[title.upper() for title in header], *lines]:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Show a bar on stderr, if that is a terminal, from the first report of progress on."""
    with ExitStack() as stack:
        bars: list[tuple[Progress, TaskID]] = []

        def report(done: int, total: int) -> None:
            if not sys.stderr.isatty():
                return
            if not bars:
                from rich.console import Console
                from rich.progress import Progress

                bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                bars.append((stack.enter_context(bar), bar.add_task(title)))
            bar, task = bars[0]
            bar.update(task, completed=done, total=total or None)

        yield report


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that only its owner can read, and that appears whole or not at all."""
    if Home.locate().owns(path):
        raise InputError(f"{path} is one of Sayso's own files. Choose another name.")
    with file_errors(f"Cannot write {path}"):
        is_device = path.exists() and not path.is_file()  # or a pipe: it is written to, not replaced
        with path.open("wb") if is_device else replacing(path) as file:
            yield file


def confirm(question: str, yes: bool, otherwise: str) -> None:
    """Ask the owner, and raise unless they agree. `otherwise` says how things then stand."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError(f"This needs your confirmation: run it on a terminal, or add --yes. {otherwise}")
    if not typer.confirm(question, err=True):
        raise SaysoError(otherwise)
