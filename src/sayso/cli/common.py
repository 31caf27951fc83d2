"""Options and helpers that several commands share."""

import inspect
import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO, NoReturn

import typer

from sayso.errors import InputError, SaysoError
from sayso.terms import NAME, Json

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from sayso.adapters.policy_file import PolicySource
    from sayso.owner import Owner

Config = Annotated[
    Path | None,
    typer.Option("--config", "-c", metavar="FILE", help="The policy. Default: policy.yaml in Sayso's home."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

OpenToLocal = Annotated[
    bool, typer.Option("--open-to-local", help="Let callers on this machine in without an agent key.")
]
Bind = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Listen here. Default: 127.0.0.1, this machine only.")
]
AllowHost = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Another host name that callers may use.")
]

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def group(summary: str) -> typer.Typer:
    # Typer's own tracebacks print local variables, which here are private values.
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def listing_group(summary: str, lister: Callable[..., None]) -> typer.Typer:
    """Make a group whose `list` command also runs when none is named."""
    app = group(summary)
    app.info.no_args_is_help = False
    app.command("list")(lister)
    parameters = inspect.signature(lister).parameters

    def by_default(context: typer.Context, **options: Any) -> None:
        if context.invoked_subcommand is None:
            lister(**options)
        elif any(options.values()):
            raise InputError(f"Put the options after `{context.invoked_subcommand}`.")

    context = inspect.signature(by_default).parameters["context"]
    by_default.__signature__ = inspect.Signature([context, *parameters.values()])  # type: ignore[attr-defined]
    by_default.__annotations__ |= lister.__annotations__
    app.callback(invoke_without_command=True)(by_default)
    return app


def policy_source(config: Path | None, *, required: bool = False) -> "PolicySource":
    from sayso.adapters.policy_file import PolicySource
    from sayso.home import Home

    return PolicySource(config or Home.locate().policy, required=required or config is not None)


@contextmanager
def open_owner(policies: "Path | PolicySource | None", *, existing: bool = False) -> Iterator["Owner"]:
    """Open the owner's home. With `existing`, a home with no store is an error."""
    from sayso.app import open_app
    from sayso.home import Home
    from sayso.owner.upkeep import require_store

    if existing:
        require_store(Home.locate())
    with open_app(policies) as app:
        yield app.owner


def open_without_policy(*, existing: bool = False) -> AbstractContextManager["Owner"]:
    """As `open_owner`, for the commands that must work while the policy is broken."""
    from sayso.app import DeferredPolicy
    from sayso.home import Home

    return open_owner(DeferredPolicy(Home.locate().policy), existing=existing)


def check_name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise InputError("A name has up to 64 letters, digits, dots, dashes and underscores.")
    return name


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


Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
_SECONDS = {"h": 3600, "d": 86_400, "w": 7 * 86_400, "y": 365 * 86_400}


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
    from sayso.home import Home, replacing

    if Home.locate().owns(path):
        raise InputError(f"{path} is one of Sayso's own files. Choose another name.")
    try:
        # A device or a pipe is written to, not replaced.
        with path.open("wb") if path.exists() and not path.is_file() else replacing(path) as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def age(text: str, flag: str) -> float:
    """Parse an age such as 90d into seconds."""
    if not (match := re.fullmatch(r"([0-9]{1,4}) ?([hdwy])", text.strip().lower())):
        raise InputError(f"{flag} takes a number with h, d, w or y, such as 90d.")
    return int(match[1]) * _SECONDS[match[2]]


def moment(text: str, flag: str, *, end_of_day: bool = False) -> float:
    """Parse a date or time, in UTC unless it says otherwise, or an age such as 7d."""
    try:
        if text[-1:].lower() in _SECONDS:
            return max(0, time.time() - age(text, flag))
        stated = datetime.fromisoformat(text)
    except (ValueError, InputError):
        raise InputError(f"{flag} takes a date such as 2026-03-14, a time, or an age such as 7d.") from None
    seconds = (stated if stated.tzinfo else stated.replace(tzinfo=UTC)).timestamp()
    seconds += _SECONDS["d"] if end_of_day and len(text) <= len("2026-03-14") else 0
    return min(max(0, seconds), datetime(9999, 1, 1, tzinfo=UTC).timestamp())


def confirm(question: str, yes: bool, otherwise: str) -> None:
    """Ask the owner, and raise unless they agree. `otherwise` says how things then stand."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError(f"This needs your confirmation: run it on a terminal, or add --yes. {otherwise}")
    if not typer.confirm(question, err=True):
        raise SaysoError(otherwise)
