"""`sayso approvals` and `sayso grants`."""

import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from sayso.cli.common import AsJson, group, listing_group, open_without_policy
from sayso.cli.terminal import inert, on_terminal, print_json, print_table
from sayso.errors import InputError, SaysoError
from sayso.terms import Answer, Correction, JsonObject

if TYPE_CHECKING:
    from sayso.owner import Owner
    from sayso.owner.consent import Request
    from sayso.records import ShownField

app = group("Answer the calls that wait for you.")
_CHOICES: dict[Answer | Correction, str] = {
    Answer.MINIMIZE: "[m]inimize",
    Answer.ALLOW_ONCE: "allow [o]nce",
    Answer.ALLOW_ALWAYS: "[a]llow for 30 days",
    Answer.DENY: "[d]eny",
    Correction.NOT_PRIVATE: "[n]ot private",
    Correction.FALSE_ALARM: "[f]alse alarm",
    Correction.NEW_CHAT: "I have started a new [c]hat",
}
_KEYS = {choice[choice.index("[") + 1]: said for said, choice in _CHOICES.items()}
_CORRECTED = {
    Correction.NOT_PRIVATE: "no longer treated as private",
    Correction.FALSE_ALARM: "the passage is released",
    Correction.NEW_CHAT: "the injection is forgotten",
}
_POLL_SECONDS = 0.3


@app.command("list")
def list_requests(as_json: AsJson = False) -> None:
    """Show the waiting requests, with their real values."""
    from sayso.firewall import requests

    with open_without_policy() as owner:
        waiting = owner.requests.waiting()
    if as_json:
        print_json([requests.as_json(request) for request in waiting])
        return
    for request in waiting:
        _show(request)
        print(f"Answer with: sayso approvals answer {request.id} {'|'.join(requests.answers_of(request))}")
    if not waiting:
        print("Nothing is waiting.")


@app.command()
def answer(
    request_id: Annotated[str, typer.Argument(metavar="ID")],
    said: Annotated[str, typer.Argument(metavar="|".join(_CHOICES))],
    tokens: Annotated[
        list[str] | None,
        typer.Option(
            "--token", metavar="TOKEN", help="With not_private, a value that is meant. Default: all."
        ),
    ] = None,
) -> None:
    """Answer one request. Exits 1 if it was already answered or has expired."""
    chosen = next((one for one in _CHOICES if one == said.lower().replace("-", "_")), None)
    if chosen is None:
        raise InputError(f"An answer is one of: {', '.join(_CHOICES)}.")
    if tokens and chosen is not Correction.NOT_PRIVATE:
        raise InputError("--token goes only with not_private.")
    with open_without_policy() as owner:
        _answer(owner, request_id, chosen, tokens or [])


@app.command()
def watch() -> None:
    """Wait for requests, and answer each at a prompt."""

    if not on_terminal():
        raise InputError(
            "`watch` needs a terminal. In a script, use `sayso approvals list --json` and `answer`."
        )
    skipped = set()
    with open_without_policy() as owner, suppress(KeyboardInterrupt, EOFError):
        print("Waiting for requests. Ctrl-C ends.", flush=True)
        while True:
            request = next((r for r in owner.requests.waiting() if r.id not in skipped), None)
            if request is None:
                time.sleep(_POLL_SECONDS)
                continue
            _show(request)
            said = _prompt(request)
            if said == "q":
                return
            skipped.add(request.id)
            try:
                if said in _KEYS:
                    tokens = _pick(request) if _KEYS[said] is Correction.NOT_PRIVATE else []
                    _answer(owner, request.id, _KEYS[said], tokens)
            except SaysoError as error:
                print(error)


def ask_now(request: "Request") -> Answer:
    """Ask about one request at a prompt. Skipping it counts as a denial."""
    _show(request)
    while isinstance(said := _KEYS.get(_prompt(request), Answer.DENY), Correction):
        print("Use `sayso approvals watch` in another terminal for that.")
    return said


def _prompt(request: "Request") -> str:
    """Prompt until the owner types one of the request's answers, and return its key."""
    from sayso.firewall.requests import answers_of

    words = {str(said): key for key, said in _KEYS.items() if said in answers_of(request)}
    choices = ", ".join(_CHOICES[_KEYS[key]] for key in words.values())
    words |= {"skip": "s", "quit": "q"}
    while True:
        said = input(f"{choices}, [s]kip or [q]uit? ").strip().lower()
        if words.get(said, said) in words.values():
            return words.get(said, said)


def _guesses(request: "Request") -> list["ShownField"]:
    guessed = request.details.guesses or {}
    return list({field.token: field for field in request.details.fields if field.token in guessed}.values())


def _pick(request: "Request") -> list[str]:
    """Ask which values are not private, if the request has several, and return their tokens."""
    fields = {str(n): field for n, field in enumerate(_guesses(request), 1)}
    if len(fields) == 1:
        return []
    for number, field in fields.items():
        print(inert(f"{number:>3}. {field.label} in {field.path}: {field.exact!r}"))
    while True:
        numbers = input("Which are not private? Give their numbers: ").replace(",", " ").split()
        if numbers and fields.keys() >= {*numbers}:
            return [fields[number].token for number in numbers]


def _answer(owner: "Owner", request_id: str, said: Answer | Correction, tokens: list[str]) -> None:
    if isinstance(said, Correction):
        owner.requests.correct(request_id, said, "terminal", tokens)
        more = f" Done: {_CORRECTED[said]}."
    else:
        grant = owner.requests.answer(request_id, said, "terminal")
        more = f" Grant {grant.id} holds until {grant.expires:%Y-%m-%d}." if grant else ""
    request = owner.requests.get(request_id)
    must_repeat = request and not request.is_held and said != Answer.DENY
    repeat = " The agent has stopped waiting, so tell it to repeat the call." if must_repeat else ""
    print(f"{request_id}: {said}.{more}{repeat}", flush=True)


def _show(request: "Request") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from sayso.firewall import requests

    console = Console(highlight=False)
    first, *rest = requests.headline(request)
    console.print(Text(inert(f"\n{request.id}: {first}"), "bold"), soft_wrap=True)
    console.print(Text(inert("\n".join(rest))), soft_wrap=True)
    table = Table("Field", "Exact", "Minimized", "Rule", box=box.ROUNDED)
    for column in table.columns:
        column.overflow = "fold"
    for field in request.details.fields:
        settled = "" if field.outcome == "asked" else f"\n({field.outcome} in any case)"
        is_minimized = field.outcome in ("minimized", "withheld")
        smaller = "" if field.outcome == "shared" else field.minimized or "not sent"
        exact = "not sent" if is_minimized else field.exact
        cells = (f"{field.label} in {field.path}{settled}", exact, smaller, field.rule)
        table.add_row(*(Text(inert(cell)) for cell in cells))
    if table.rows:
        console.print(table)
    console.print(Text(inert("\n".join(requests.footer(request))), "dim"), soft_wrap=True)
    if request.details.passages:
        console.print("If that passage is harmless, answer false_alarm. If its chat is over, new_chat.")
    for field in _guesses(request):
        console.print(
            Text(inert(f"Could be called not_private: {field.exact!r}, token {field.token}"), "dim")
        )


def list_grants(as_json: AsJson = False) -> None:
    """List the grants that your answers have made. Addresses are shown on a terminal only."""
    from sayso.firewall.approvals import as_written

    with open_without_policy() as owner:
        kept = owner.grants.live()
    if as_json:
        print_json([as_written(grant) for grant, _, _ in kept])
        return
    rows = [
        (
            grant.id,
            grant.agent or "any",
            f"{grant.to}.{grant.tool or '*'}",
            ", ".join(addresses if addresses and sys.stdout.isatty() else grant.addressees) or "none",
            ", ".join([*grant.data, *filter(None, [grant.action])]) or "-",
            grant.purpose or "any",
            f"{grant.expires:%Y-%m-%d}",
        )
        for grant, _, addresses in kept
    ]
    print_table(("id", "agent", "tool", "addressees", "allows", "purpose", "until"), rows, "No grants.")


grants_app = listing_group("Standing answers: list, widen or revoke them.", list_grants)


@grants_app.command()
def revoke(
    grant_ids: Annotated[list[str] | None, typer.Argument(metavar="[ID...]")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Revoke every grant.")] = False,
) -> None:
    """End grants now. Their calls ask again."""

    if bool(grant_ids) == everything:
        raise InputError("Give either grant ids or --all.")
    with open_without_policy() as owner:
        print(f"Revoked {owner.grants.revoke(grant_ids or None)} grant(s).")


@grants_app.command()
def widen(
    grant_id: Annotated[str, typer.Argument(metavar="ID")],
    any_agent: Annotated[bool, typer.Option("--any-agent", help="For every agent.")] = False,
    any_tool: Annotated[bool, typer.Option("--any-tool", help="For every tool of its server.")] = False,
    any_addressee: Annotated[bool, typer.Option("--any-addressee", help="Whoever a call goes to.")] = False,
    any_purpose: Annotated[bool, typer.Option("--any-purpose", help="For every purpose.")] = False,
    days: Annotated[int | None, typer.Option(min=1, max=3650, help="Expire this many days from now.")] = None,
) -> None:
    """Make a grant cover more."""
    from sayso.policy.checks.grants import ANY

    flags = {"agent": any_agent, "tool": any_tool, "purpose": any_purpose}
    changes: JsonObject = {key: None for key, wanted in flags.items() if wanted}
    changes |= {"addressees": [ANY]} if any_addressee else {}
    if not changes and not days:
        raise InputError("Say how: --any-agent, --any-tool, --any-addressee, --any-purpose or --days.")
    with open_without_policy() as owner:
        grant = owner.grants.widen(grant_id, changes, days)
    print(f"Widened {grant.id}. It holds until {grant.expires:%Y-%m-%d}.")
