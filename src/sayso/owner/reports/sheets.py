"""A receipt or the footprint in words and tables, which the terminal and the printed page both show."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from sayso.owner.reports.disclosures import Exposure
from sayso.owner.reports.receipts import LISTED
from sayso.terms import JsonObject

_STATES = {
    Exposure.EXACT: "knows exactly",
    Exposure.APPROX: "knows approximately",
    Exposure.PROTECTED: "protected",
}
_LEGEND = "exact: has the value. approx: has a smaller form or a stand-in. protected: it was kept from them."


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    empty: str


class Sheet(NamedTuple):
    title: str
    facts: Sequence[tuple[str, str]]
    tables: Sequence[Table]
    notes: Sequence[str]


def receipt(own: JsonObject) -> Sheet:
    named, counts = {one["recipient"]: _name(one) for one in own["recipients"]}, own["counts"]
    facts = [
        ("Agent", own["agent"] or "any"),
        *([("Conversation", own["conversation"])] if own["conversation"] else []),
        ("Time", f"{_when(own['started_at'])} to {_when(own['ended_at'])} UTC" if own["ended_at"] else "-"),
        ("Calls", "{calls}, of which {blocked} blocked; {asked} put to you".format(**counts)),
        (
            "Values",
            "{shared} exact, {minimized} minimized, {withheld} withheld, {tokenized} masked".format(**counts),
        ),
        ("Ledger", f"entries {own['ledger_from']} to {own['ledger_to']}"),
        ("Head", own["head"]),
    ]
    recipients = [[_name(one), one["kind"], one["tier"] or "-", one["calls"], one["blocked"]]
                  for one in own["recipients"]]  # fmt: skip
    threats = [
        [t["seq"], t["tool"] or "-", ", ".join(t["signals"]), "hostile" if t["hostile"] else "suspect"]
        for t in own["threats"]
    ]
    calls = [
        [c["seq"], _when(c["time"]), c["tool"] or "-", c["verdict"], c["reason"] or c["outcome"]]
        for c in own["calls"]
    ]
    columns = ("to", "data", "form", "times", "purpose", "why", "entries")
    tables = [
        Table("What left", columns, [_line(one, named) for one in own["shared"]], "No private value left."),
        Table("What was withheld", columns, [_line(one, named) for one in own["withheld"]], "Nothing."),
        Table("Threats", ("entry", "tool", "signals", "judged"), threats, "None found."),
        Table("Recipients", ("name", "kind", "tier", "calls", "blocked"), recipients, "None."),
        Table("Calls", ("entry", "time", "tool", "verdict", "outcome"), calls, "None."),
    ]
    cut = counts["calls"] > len(calls) >= LISTED
    notes = [f"The last {LISTED} calls are listed. The other tables cover them all."] if cut else []
    return Sheet("Receipt", facts, tables, [*notes, "Check the ledger with `sayso audit verify`."])


def footprint(own: JsonObject, *, details: bool) -> Sheet:
    groups = [group for group in own["groups"] if any(group in row["groups"] for row in own["rows"])]
    grid = [
        [_name(row), row["tier"], row["calls"], *(row["groups"].get(group, "-") for group in groups)]
        for row in own["rows"]
    ]
    facts = [
        ("Privacy score", f"{own['score']} of 100"),
        ("Ledger", f"entries 1 to {own['ledger_to']}"),
        ("Head", own["head"]),
    ]
    tables = [Table("Who knows what", ("recipient", "tier", "calls", *groups), grid, "Nobody yet.")]
    if details:
        return Sheet("Footprint", facts, [*tables, *map(_holdings, own["rows"])], [_LEGEND])
    more = "`sayso footprint RECIPIENT` shows each data type, with its ledger entries."
    return Sheet("Footprint", facts, tables, [_LEGEND, more] if grid else [])


def _holdings(row: JsonObject) -> Table:
    lines = [
        [i["label"], _STATES[i["state"]], i["form"], i["count"], _when(i["last_at"]), _cited(i["entries"])]
        for cell in row["cells"].values()
        for i in cell["items"]
    ]
    header = ("data", "state", "form", "times", "last (UTC)", "latest entries")
    return Table(_name(row), header, lines, "No private value was meant for them.")


def _line(one: JsonObject, named: Mapping[str, str]) -> list[object]:
    how = (one["form"], one["count"], one["purpose"] or "-", one["why"] or "replaced by a token")
    return [named[one["recipient"]], one["label"], *how, _cited(one["entries"])]


def _cited(entries: Sequence[int]) -> str:
    return ", ".join(map(str, entries))


def _when(time: str) -> str:
    return time[:19].replace("T", " ")


def _name(party: JsonObject) -> str:
    return f"{party['name']} (simulated)" if party["simulated"] else str(party["name"])


# A sheet as one HTML file, with no script and nothing to fetch.

_PAGES = Environment(
    loader=PackageLoader("sayso.owner.reports", "data"), autoescape=True, undefined=StrictUndefined
)


def html(sheet: Sheet) -> str:
    return _PAGES.get_template("sheet.html").render(sheet=sheet)


# A ledger entry in one line.

_STATED = ("event", "item", "verdict", "reason", "outcome", "answer", "grant", "stand_in", "deletion", "mode")
_COUNTED = {"tokens_saved": "tokens saved", "found_values": "found values", "records": "other records"}


def summary(entry: JsonObject) -> str:
    """Who, what and with which data; without the entry's number, time and kind."""
    words = [entry.get("agent"), entry.get("tool") or entry.get("recipient") or entry.get("model")]
    if "domain" in entry:  # from a consent graph
        words += [".".join(filter(None, (entry["domain"], entry.get("action")))), entry.get("tier")]
    words += map(entry.get, _STATED)
    words += [entry.get(key) for key in ("request", "passage", "rule") if isinstance(entry.get(key), str)]
    if entry["kind"] == "expand":
        words.append(f"page {entry.get('page')} of {entry.get('token')}")
    details = [f"{len(entry['tools'])} tools"] if "tools" in entry else []
    details += ["instructions"] if entry.get("instructions") else []
    details += [f"from entry {entry['first_bad']}"] if "first_bad" in entry else []
    details += [f"{entry[key]} {what}" for key, what in _COUNTED.items() if entry.get(key)]
    details += [", ".join(passage["signals"]) for passage in entry.get("passages", ())]
    details += [f"{group['count']} {group['type']}" for group in entry.get("values", ())]
    details += [f"{group['count']} {group['type']} shown" for group in entry.get("shown", ())]
    details += dict.fromkeys(f"{field['type']} {field['action']}" for field in entry.get("fields", ()))
    return ": ".join(filter(None, (" ".join(map(str, filter(None, words))), ", ".join(details))))
