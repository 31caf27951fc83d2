"""The text of a deletion request, its deadline, and its form as a mail."""

import calendar
import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate
from enum import StrEnum

from sayso.errors import InputError
from sayso.owner.reports.disclosures import CITED, EXACT, Exposure
from sayso.store.repos.recipients import Deletion, StandIn
from sayso.terms import JsonObject, label_of

# With no "?", an address cannot hold an encoded word, which a mail library would decode into a line break.
_ADDRESS = re.compile(r"[\w!#$%&'*+/=^`{|}~-]+(\.[\w!#$%&'*+/=^`{|}~-]+)*@[\w-]+(\.[\w-]+)*", re.ASCII)
_LONGEST_ADDRESS = 254
_CCPA_DAYS = 45
_WIDTH = 76


class Law(StrEnum):
    """The law that a letter cites."""

    CCPA = "ccpa"
    GDPR = "gdpr"
    BOTH = "both"


_RIGHT = {
    Law.CCPA: "section 1798.105 of the California Civil Code (CCPA)",
    Law.GDPR: "Article 17 of the General Data Protection Regulation (GDPR)",
}
_ONWARD = {Law.CCPA: "CCPA section 1798.105(c)", Law.GDPR: "GDPR Article 19"}
_TIME = {Law.CCPA: f"{_CCPA_DAYS} days (CCPA section 1798.130)", Law.GDPR: "one month (GDPR Article 12(3))"}


def deadline(law: str, sent_at: float) -> float:
    """When a letter is overdue. One that cites both laws has the later deadline."""
    sent = datetime.fromtimestamp(sent_at, UTC)
    if law != Law.GDPR:
        return (sent + timedelta(_CCPA_DAYS)).timestamp()
    year, month = sent.year + sent.month // 12, sent.month % 12 + 1
    return sent.replace(year, month, min(sent.day, calendar.monthrange(year, month)[1])).timestamp()


def received(row: JsonObject) -> list[JsonObject]:
    """What a footprint's row got, by type and form. An item's key could tell them more, so it is omitted."""
    alike = defaultdict(list)
    for item in (item for cell in row["cells"].values() for item in cell["items"]):
        if item["state"] != Exposure.PROTECTED:
            alike[item["type"], item["form"]].append(item)
    return [
        {
            "type": data_type,
            "form": form,
            "count": sum(item["count"] for item in items),
            "last_at": max(item["last_at"] for item in items),
            "entries": sorted({seq for item in items for seq in item["entries"]})[-CITED:],
        }
        for (data_type, form), items in alike.items()
    ]


def compose(
    law: Law,
    name: str | None,
    items: Sequence[JsonObject],
    stand_ins: Sequence[StandIn],
    head: tuple[int, str],
    signed: str | None,
) -> str:
    laws = [Law.CCPA, Law.GDPR] if law is Law.BOTH else [law]
    right, onward, time = (" or ".join(table[one] for one in laws) for table in (_RIGHT, _ONWARD, _TIME))
    whichever = ", whichever applies" if law is Law.BOTH else ""
    given = [f"card ending in {i.text[-4:]}" if i.kind == "card" else i.text for i in stand_ins]
    paragraphs = [
        f"To {_one_line(name)}:" if name else "To whom it may concern:",
        _wrapped(
            f"Under {right}{whichever}, I ask you to delete the personal data that you hold about me or got "
            "from me. I withdraw any consent to its use."
        ),
        "My records show that you were sent the following, on my behalf:",
        "\n".join(_wrapped(_line(item), "- ") for item in items),
    ]
    if given:
        known_by = "You may know me by these aliases and cards. I am revoking them; do not use them again:"
        paragraphs += [_wrapped(known_by), "\n".join(f"- {_one_line(text)}" for text in dict.fromkeys(given))]
    paragraphs += [
        _wrapped(
            "Please also tell every service provider, contractor and third party that got this data from you "
            f"to delete it ({onward})."
        ),
        _wrapped(
            f"Please confirm the deletion in writing within {time}. If you keep any of the data, tell me "
            "which, and on what legal ground."
        ),
        _wrapped(f"The entries are those of a signed, hash-chained ledger. At entry {head[0]}, its hash is:")
        + f"\n{head[1]}",
        f"Sincerely,\n{_one_line(signed)}" if signed else "Sincerely",
    ]
    return "\n\n".join(paragraphs) + "\n"


def is_address(text: str) -> bool:
    return len(text) <= _LONGEST_ADDRESS and bool(_ADDRESS.fullmatch(text))


def checked(address: str, what: str) -> str:
    if not is_address(address):
        raise InputError(f"{what} must be one plain e-mail address, such as privacy@example.com.")
    return address


def message(request: Deletion, sender: str | None, now: float) -> EmailMessage:
    """The letter as a mail. Its headers hold only checked addresses and Sayso's own words, never a name."""
    mail = EmailMessage(SMTP.clone(cte_type="7bit"))
    if sender:
        mail["From"] = checked(sender, "`smtp.from`")
        mail["Message-ID"] = f"<{request.id}.{int(now)}@{sender.rpartition('@')[2]}>"
    if request.to:
        mail["To"] = checked(request.to, "The letter's address")
    mail["Subject"], mail["Date"] = request.subject, formatdate(now, usegmt=True)
    mail.set_content(request.letter)
    return mail


def _line(item: JsonObject) -> str:
    form = "exact" if item["form"] == EXACT else f"reduced ({item['form']})"
    times = "once, on" if item["count"] == 1 else f"{item['count']} times, last on"
    entries = ", ".join(map(str, item["entries"]))
    cited = "ledger entry" if len(item["entries"]) == 1 else "latest ledger entries"
    return f"{label_of(item['type'])}, {form}: {times} {item['last_at'][:10]}; {cited} {entries}"


def _wrapped(text: str, mark: str = "") -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=mark, subsequent_indent=" " * len(mark), break_on_hyphens=False
    )


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
