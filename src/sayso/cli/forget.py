"""`sayso forget` and `sayso deletions`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sayso.cli.common import (
    AsJson,
    Config,
    Yes,
    confirm,
    inert,
    listing_group,
    moment,
    on_terminal,
    open_firewall,
    print_json,
    print_table,
    tell,
    writing,
)

if TYPE_CHECKING:
    from sayso.firewall import Firewall
    from sayso.store.repos.recipients import Deletion

Id = Annotated[str, typer.Argument(metavar="ID", help="From `sayso deletions`.")]
To = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Where to write. Default: privacy@ at their domain.")
]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: ID.eml.")]


def forget(
    recipient: Annotated[
        str, typer.Argument(metavar="RECIPIENT", help="An id, name, host or address from `sayso footprint`.")
    ],
    law: Annotated[
        Literal["ccpa", "gdpr", "both"] | None, typer.Option(help="Default: the policy's pack, else both.")
    ] = None,
    to: To = None,
    signed: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Sign with this. Default: your saved name.")
    ] = None,
    output: Output = None,
    send: Annotated[bool, typer.Option("--send", help="Mail it over the policy's `smtp:` server.")] = False,
    yes: Yes = False,
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Write to a recipient to have it delete what it got, and revoke its grants, aliases and cards."""
    from sayso.owner import deletions
    from sayso.owner.reports.letters import Law
    from sayso.web.compat import shapes

    with open_firewall(config) as firewall:
        request = deletions.draft(firewall, recipient, Law(law) if law else None, to, signed)
        path = _save(firewall, request, output) if output or not send else None
        revoked = deletions.revoke(firewall, request.recipient)
        say = tell if as_json else print
        say(f"Drafted {request.id}, citing the ledger in {len(request.evidence)} place(s).")
        say(f"Revoked {len(revoked.grants)} grant(s) and {len(revoked.stand_ins)} alias(es) or card(s).")
        for sentence in revoked.left:
            say(inert(sentence))
        if path:
            say(f"Saved {path}." + ("" if request.to else " Sayso knows no address for them: fill one in."))
        if send:
            request = _send(firewall, request.id, None, yes)
            say(_standing(request, firewall.clock()))
        else:
            say(f"Read it and send it yourself, then run `sayso deletions sent {request.id}`.")
            say(f"Or have Sayso mail it: `sayso deletions send {request.id}`.")
        if as_json:
            more = {"file": path and str(path), "revoked": revoked._asdict()}
            print_json(shapes.deletion_request(request, firewall.clock()) | more)


def list_requests(config: Config = None, as_json: AsJson = False) -> None:
    """List the deletion requests, with their deadlines."""
    from sayso.owner import deletions
    from sayso.web.compat import shapes

    with open_firewall(config) as firewall:
        if as_json:
            print_json(shapes.deletion_requests(firewall))
            return
        requests, now = deletions.listing(firewall), firewall.clock()
    rows = [
        (
            r.id,
            r.name,
            r.law,
            deletions.status(r, now),
            *map(_day, (r.made_at, r.sent_at, deletions.due_at(r))),
        )
        for r in requests
    ]
    header = ("id", "recipient", "law", "status", "drafted", "sent", "due")
    print_table(header, rows, "No deletion requests. Write one with `sayso forget RECIPIENT`.")


app = listing_group("Deletion requests: list, send and track them.", list_requests)


@app.command("send")
def send_request(request_id: Id, to: To = None, yes: Yes = False, config: Config = None) -> None:
    """Mail a draft over the policy's `smtp:` server."""
    from sayso.owner import deletions

    with open_firewall(config) as firewall:
        request = _send(firewall, request_id, to, yes)
        print(_standing(request, firewall.clock()))
        for sentence in deletions.revoke(firewall, request.recipient).left:
            print(inert(sentence))


@app.command()
def save(request_id: Id, output: Output = None, config: Config = None) -> None:
    """Write a request's letter as an .eml file."""
    from sayso.owner import deletions

    with open_firewall(config) as firewall:
        print(f"Saved {_save(firewall, deletions.reveal(firewall, request_id), output)}.")


@app.command()
def sent(
    request_id: Id,
    on: Annotated[str | None, typer.Option(metavar="DATE", help="When. Default: now.")] = None,
    config: Config = None,
) -> None:
    """Note that you sent the letter yourself. The deadline starts to run."""
    from sayso.owner import deletions

    with open_firewall(config) as firewall:
        request = deletions.mark_sent(firewall, request_id, moment(on, "--on") if on else None)
        print(_standing(request, firewall.clock()))


@app.command("confirm")
def confirm_request(request_id: Id, config: Config = None) -> None:
    """Note that the recipient has confirmed the deletion."""
    from sayso.owner import deletions

    with open_firewall(config) as firewall:
        print(f"{deletions.confirm(firewall, request_id).id} is confirmed.")


def _save(firewall: "Firewall", request: "Deletion", path: Path | None) -> Path:
    from sayso.owner import deletions

    with writing(path := path or Path(f"{request.id}.eml")) as file:
        file.write(deletions.eml(firewall, request))
    return path


def _send(firewall: "Firewall", request_id: str, to: str | None, yes: bool) -> "Deletion":
    from sayso.owner import deletions

    request, question = deletions.sendable(firewall, request_id, to), "Send the letter?"
    if on_terminal() and not yes:
        tell(inert(f"\nTo: {request.to or request.name}\nSubject: {request.subject}\n\n{request.letter}"))
        question = "Send this letter?"
    confirm(question, yes, f"{request.id} is still a draft.")
    return deletions.send(firewall, request.id, to)


def _standing(request: "Deletion", now: float) -> str:
    from sayso.owner import deletions

    if request.confirmed_at is not None:
        return f"{request.id} is for a simulated recipient: no mail went out, and it confirms by itself."
    status, deadline = deletions.status(request, now), _day(deletions.due_at(request))
    return f"{request.id} is {status}. The deadline is {deadline}."


def _day(when: float | None) -> str:
    from sayso.records import timestamp

    return "-" if when is None else timestamp(when)[:10]
