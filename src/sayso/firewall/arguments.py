"""Writes the arguments that really leave, as the plan says."""

import json
import re
from collections.abc import Mapping
from itertools import groupby
from urllib.parse import quote

from sayso.errors import TokenError
from sayso.firewall.parse import ParsedCall
from sayso.mask.escaping import Text, format_of
from sayso.mask.minimizers import WITHHELD, need_in_sentence
from sayso.mask.restoring import restore_leaf
from sayso.mask.schemas import types_of
from sayso.mask.values import Span
from sayso.mask.walk import Leaf, rebuild
from sayso.policy import sql
from sayso.policy.addressees import host_of
from sayso.policy.case import Field, Role
from sayso.policy.checks.fields import card_detail
from sayso.policy.plan import Code, FieldPlan, Outcome
from sayso.policy.tools import PATH_KEYS, words_of
from sayso.store.repos.recipients import StandIn
from sayso.terms import Capability, Json, JsonObject

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,15})?")
_CONTENT_WORDS = frozenset({"content", "contents", "text", "string", "str", "code", "data", "replacement"})
_SHELL_SYNTAX = re.compile(r"""[`$'"\\;&|<>\r\n‘’“”]""")


def outgoing(parsed: ParsedCall, fields: list[FieldPlan], stand_ins: Mapping[str, StandIn]) -> JsonObject:
    """`stand_ins` are by the key of the saved item that each replaces. A missing one gets a placeholder.

    Raises:
        TokenError: A value could break out of its place in an SQL statement, a URL, a command or a file.
    """
    changes, dropped = {}, set()
    for place, group in groupby(fields, key=lambda plan: plan.field.leaf):
        leaf, plans = parsed.reading.leaves[place], list(group)
        if (
            plans[0].outcome is Outcome.WITHHELD
            and plans[0].field.role is Role.OPERAND
            and len(leaf.path) == 1
        ):
            dropped.add(leaf.path[0])
            continue
        around = format_of(leaf.text, [p.field.span for p in plans], _file_name(parsed, leaf))
        spans = [
            (p.field.span, text) for p in plans if (text := _text(parsed, p, stand_ins, around)) is not None
        ]
        if spans:
            spans = _reworded(leaf.text, plans, spans)
            changes[place] = _leaf(parsed, leaf, spans, in_sql=place == parsed.reading.sql_leaf)
            if (
                plans[0].field.role is Role.URL
                and host_of(str(changes[place])) != parsed.addressed[place][0].text
            ):
                raise TokenError(Code.TOKEN_UNSAFE_HERE, "a value would change the host of the URL around it")
    changes |= _card_details(parsed, stand_ins)
    arguments: JsonObject = rebuild(parsed.call.arguments, changes)
    return {name: value for name, value in arguments.items() if name not in dropped}


def _text(parsed: ParsedCall, plan: FieldPlan, stand_ins: Mapping[str, StandIn], around: Text) -> str | None:
    """What stands in the field's place; None if the agent's own text stays."""
    field = plan.field
    exact = plan.is_exact
    if exact and field.raw:
        return None
    text = _spelling(parsed, field) if exact else _reduced(plan, stand_ins)
    if field.role is Role.URL and field.span.start > 0:
        return text if exact and field.value.unescaped else quote(text, safe=",", errors="surrogatepass")
    if (slot := parsed.reading.slot(field.leaf, field.span)) is not None:
        escaped = sql.escape(text, slot, parsed.case.tool.dialect)
        if escaped is None:
            raise TokenError(Code.TOKEN_UNSAFE_HERE, "a value could change the meaning of the SQL around it")
        return escaped
    if parsed.reading.leaves[field.leaf].path == (parsed.case.tool.shell,) and _SHELL_SYNTAX.search(text):
        raise TokenError(Code.TOKEN_UNSAFE_HERE, "a value could change the meaning of the command around it")
    if field.role not in (Role.CONTENT, Role.OPERAND) or (exact and _keeps_its_bytes(parsed, field)):
        return text
    escaped = around.write(field.span, field.value.plain if exact else text, text)
    if escaped is None:
        raise TokenError(
            Code.TOKEN_UNSAFE_HERE, f"a value in `{field.path}` cannot be quoted where its token stands"
        )
    return escaped


def _keeps_its_bytes(parsed: ParsedCall, field: Field) -> bool:
    """Whether a value goes back just where it stood, or is part of the text that an edit looks for."""
    if not field.value.private or field.provenance.verbatim:
        return True
    leaf, (start, end, _) = parsed.reading.leaves[field.leaf], field.span
    sought = [str((leaf.parent or {}).get(key, "")) for key in parsed.case.tool.finds]
    with_its_quote = leaf.text[start - (leaf.text[start - 1 : start] in ('"', "'")) : end]
    return any(with_its_quote in text for text in sought)


def _file_name(parsed: ParsedCall, leaf: Leaf) -> str:
    """The name of the file that a leaf is the text of; empty if it is none. An HTML body counts as a page."""
    words = words_of(str(leaf.path[-1])) if not leaf.is_key else []
    if "html" in words or leaf.text.lstrip().lower().startswith(("<html", "<!doctype html", "<p>", "<div")):
        page = "page.html"
    else:
        page = ""
    if _CONTENT_WORDS.isdisjoint(words):
        return page
    beside = [*(leaf.parent or {}).items(), *parsed.reading.arguments.items()]
    return next((text for key, text in beside if key.lower() in PATH_KEYS and isinstance(text, str)), page)


def _reworded(text: str, plans: list[FieldPlan], spans: list[tuple[Span, str]]) -> list[tuple[Span, str]]:
    """Otherwise "allergic to peanuts" would become "allergic to peanut-free meal"."""
    starts = {
        p.field.span.start
        for p in plans
        if p.outcome is Outcome.MINIMIZED and p.minimized and p.minimized.minimizer == "dietary-need"
    }
    needs = {span.start: new for span, new in spans if span.start in starts}
    # A word such as "allergic" is a field too, a health topic, and goes with the rest.
    values = [span for span, _ in spans if span.value.type != "inferred.health"]
    for place, span in enumerate(values):
        if span.start in needs:
            start = values[place - 1].end if place else 0
            end = values[place + 1].start if values[place + 1 :] else len(text)
            back, said, on = need_in_sentence(
                text[start : span.start], needs[span.start], text[span.end : end]
            )
            values[place] = whole = Span(span.start - back, span.end + on, span.value)
            spans = [pair for pair in spans if pair[0].end <= whole.start or pair[0].start >= whole.end]
            spans = sorted([*spans, (whole, said)], key=lambda pair: pair[0].start)
    return spans


def _reduced(plan: FieldPlan, stand_ins: Mapping[str, StandIn]) -> str:
    if plan.outcome is not Outcome.MINIMIZED or plan.minimized is None:
        return WITHHELD
    issued = stand_ins.get(plan.field.value.item or "")
    return plan.minimized.text or (issued.text if issued else "stand-in")


def _card_details(parsed: ParsedCall, stand_ins: Mapping[str, StandIn]) -> dict[int, Json]:
    """A stand-in card's own code and expiry, wherever the call gives those."""
    card = next((issued for issued in stand_ins.values() if issued.kind == "card"), None)
    changes: dict[int, Json] = {}
    for place, leaf in enumerate(parsed.reading.restored if card else ()):
        detail = None if leaf.is_key else card_detail(leaf.key)
        if card is None or detail is None or not card.details:
            continue
        month, year = card.details["exp_month"].zfill(2), card.details["exp_year"]
        year = year if re.search(r"20\d\d", leaf.text) else year[-2:]
        expiry = f"{year}-{month}" if re.match(r"20\d\d-", leaf.text) else f"{month}/{year}"
        text = {"cvv": card.details["cvv"], "exp_month": month, "exp_year": year, "expiry": expiry}[detail]
        changes[place] = int(text) if leaf.is_number and detail in ("exp_month", "exp_year") else text
    return changes


def _spelling(parsed: ParsedCall, field: Field) -> str:
    """Text that is written keeps the escapes that it was read with. A value on its own loses them."""
    value = field.value
    is_file_text = field.role is Role.CONTENT and _file_name(parsed, parsed.reading.leaves[field.leaf])
    if not (parsed.case.capability is Capability.WRITE or is_file_text) or field.role is Role.ADDRESSEE:
        in_uri = field.role is Role.URL or (field.role is Role.PATH and parsed.case.tool.is_method)
        return value.text if in_uri else value.plain
    on_its_own = field.leaf == parsed.reading.sql_leaf or (
        field.role is Role.OPERAND and not parsed.case.tool.paths
    )
    return value.plain if on_its_own and "%" not in value.text else value.text


def _leaf(parsed: ParsedCall, leaf: Leaf, spans: list[tuple[Span, str]], *, in_sql: bool) -> Json:
    wanted = types_of(parsed.case.tool.schema_of(str(leaf.path[0]))) if len(leaf.path) == 1 else set()
    whole = spans[0][0].end - spans[0][0].start == len(leaf.text)
    as_text = whole and (wanted == {"string"} or leaf.key in parsed.case.tool.finds)
    restored = restore_leaf(leaf, spans, numbers=not in_sql and not as_text)
    was_number = leaf.is_number or (whole and spans[0][0].value.number and not as_text and not in_sql)
    wants_number = was_number or (wanted & {"integer", "number"} and "string" not in wanted)
    if wants_number and not leaf.is_key and isinstance(restored, str) and _NUMBER.fullmatch(restored):
        return json.loads(restored)
    return restored
