"""Options and helpers that several commands share."""

import inspect
import json
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sayso.errors import InputError, SaysoError
from sayso.terms import NAME, Json

if TYPE_CHECKING:
    from sayso.adapters.policy_file import PolicySource
    from sayso.firewall import Firewall
    from sayso.store.store import Store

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
    """A group whose `list` command also runs when none is named."""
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
    from sayso.store.home import Home

    return PolicySource(config or Home.locate().policy, required=required or config is not None)


def open_store() -> "closing[Store]":
    from sayso.firewall import approvals
    from sayso.store.home import Home
    from sayso.store.store import Store

    store = Store(Home.locate())
    with suppress(SaysoError):  # the command meets the same error, if it needs to write
        approvals.tidy(store, time.time())
    return closing(store)


@contextmanager
def open_firewall(policies: "Path | PolicySource | None") -> Iterator["Firewall"]:
    from sayso.firewall import Firewall

    source = policy_source(policies) if policies is None or isinstance(policies, Path) else policies
    with open_store() as store:
        yield Firewall(store, source)


def check_name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise InputError("A name has up to 64 letters, digits, dots, dashes and underscores.")
    return name


def on_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def tell(text: str) -> None:
    """A remark for the person, kept out of the command's output."""
    print(text, file=sys.stderr)


def inert(text: str) -> str:
    """Text from an agent or a server, with nothing in it that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def print_json(data: Json) -> None:
    print(json.dumps(data), flush=True)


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
