"""`decide` on calls, policies and states that are built by hand, with no store."""

from dataclasses import replace

import pytest

from sayso.mask.values import PASSAGE, Span, Value
from sayso.policy.case import Addressee, CallState, Case, Field, Provenance, Role, Session, Spending
from sayso.policy.decide import decide
from sayso.policy.model import Grant, PolicyFile
from sayso.policy.plan import Said
from sayso.policy.policy import Policy
from sayso.policy.rules import Recipient, recipient_of
from sayso.policy.tools import describe
from sayso.terms import Answer, SavedItem, SessionState, Tier

NOW = 1_800_000_000
UPSTREAMS = [{"id": "notes", "command": "x", "tier": "self"}, {"id": "shop", "command": "x"}]


def field(data_type, text="x", *, saved=False, optional=False, role=Role.CONTENT, **origin):
    item = SavedItem("mine", data_type, text) if saved else None
    span = Span(0, 1, Value(text, data_type, "VALUE", item and item.key))
    return Field(0, span, data_type, role, optional, "token", False, False, Provenance(**origin), item)


def plan_for(call="shop.get_item", *fields, policy=None, state=None, said=None, **case):
    """The tool's verb gives its capability. `policy`, `state` and `case` hold what differs from the usual."""
    policy = Policy(PolicyFile.model_validate({"upstreams": UPSTREAMS, **(policy or {})}))
    server, name = call.split(".")
    tool = describe(policy, server, {"name": name})
    upstream = recipient_of(tool.party, tool.tier)
    case = Case("local", tool, tool.capability, tool.purpose, upstream, fields=fields, **case)
    return decide(case, policy, CallState(NOW, **(state or {})), said)


def verdict(plan):
    """The code of the refusal, else what the owner is asked about, else `go`."""
    if plan.refusal:
        return plan.refusal.code
    return " ".join(["ask", *(question.about for question in plan.questions)]) if plan.questions else "go"


def tools(**keys):
    return {"tools": [{"match": "*.*", **keys}]}


def rule(effect):
    return {"rules": [{"effect": effect}]}


def granted(**keys):
    return {"grants": [Grant(id="g", to="shop", **keys)]}


def budget(limit):
    return {"agents": {"local": {"budgets": [{"limit": limit}]}}}


NAME = field("identity.name", "Maya Rivera")
VIN = field("vehicle.vin")
TOWN = field("location.coarse")
SECRET = field("secret.credential")
ANA = Addressee("ana@example.com", "ana")
HOST = Addressee("example.net", "host", Recipient("example.net", Tier.UNKNOWN))
STRICT = {"extends": "strict"}
EXPOSED = {"session": Session(SessionState.EXPOSED)}
HOSTILE = {"session": Session(SessionState.HOSTILE)}


@pytest.mark.parametrize(
    ("call", "policy", "state", "tier", "expected"),
    [
        ("shop.get_item", {}, {}, "SILENT", "go"),
        ("notes.update_item", {}, {}, "SILENT", "go"),
        ("shop.update_item", {}, {}, "VISIBLE", "go"),
        ("shop.get_item", tools(require_approval=True), {}, "FORCED", "ask action"),
        ("shop.get_item", tools(require_approval=True), granted(action="read"), "FORCED", "go"),
        ("shop.get_item", STRICT, {}, "FORCED", "ask action"),
        ("shop.get_item", tools(allow=False), granted(action="read"), "BLOCKED", "TOOL_BLOCKED"),
        ("shop.get_item", {"default_tool_allow": False}, {}, "BLOCKED", "TOOL_BLOCKED"),
    ],
)
def test_the_action_check(call, policy, state, tier, expected):
    plan = plan_for(call, policy=policy, state=state)
    assert (plan.action, verdict(plan)) == (tier, expected)


@pytest.mark.parametrize(
    ("call", "value", "policy", "state", "outcome", "expected"),
    [
        ("shop.get_item", TOWN, {}, {}, "shared", "go"),
        ("shop.get_item", NAME, {}, {}, "asked", "ask field"),
        ("shop.get_item", NAME, {}, granted(data="identity"), "shared", "go"),
        ("shop.get_item", NAME, {}, granted(data="identity", expires=NOW), "asked", "ask field"),
        ("shop.get_item", NAME, rule("allow"), {}, "shared", "go"),
        ("shop.get_item", NAME, rule("minimize"), {}, "minimized", "go"),
        ("shop.get_item", VIN, rule("minimize"), {}, "asked", "ask field"),
        ("shop.get_item", NAME, rule("deny"), granted(data="*"), "blocked", "RULE_DENIES"),
        ("shop.get_item", replace(NAME, optional=True), rule("deny"), {}, "withheld", "go"),
        # A bundled rule changes only the owner's own value, and asks about anyone else's.
        ("shop.get_item", field("identity.dob", "1990-03-04", saved=True), {}, {}, "minimized", "go"),
        ("shop.get_item", field("identity.dob", "1990-03-04"), {}, {}, "asked", "ask field"),
        ("shop.update_item", field("identity.name", resource=True), rule("deny"), {}, "restored", "go"),
        ("shop.get_item", field("identity.name", role=Role.OPERAND, server=True), {}, {}, "restored", "go"),
        ("shop.update_item", field(PASSAGE), {}, {}, "blocked", "TOKEN_NOT_HOME"),
        ("shop.get_item", SECRET, rule("allow"), {}, "blocked", "HARD_LINE"),
        ("notes.run_command", SECRET, {}, {}, "blocked", "HARD_LINE"),
        ("notes.update_item", SECRET, rule("allow"), {}, "asked", "ask field"),
        ("shop.get_item", TOWN, tools(purpose="marketing"), {}, "blocked", "HARD_LINE"),
        ("shop.send_item", field("financial.card"), rule("allow"), HOSTILE, "blocked", "SESSION_HOSTILE"),
    ],
)
def test_the_fields_check(call, value, policy, state, outcome, expected):
    plan = plan_for(call, value, policy=policy, state=state)
    assert (plan.fields[0].outcome, verdict(plan)) == (outcome, expected)


@pytest.mark.parametrize(
    ("call", "case", "state", "expected"),
    [
        ("notes.delete_item", {}, {}, "ask action"),
        ("shop.send_item", {}, {}, "ask action"),
        ("shop.delete_item", {}, granted(action="delete"), "go"),
        ("shop.delete_item", {}, granted(action="delete") | HOSTILE, "ask hostile action"),
        ("shop.get_item", {}, HOSTILE, "go"),
        ("notes.update_item", {}, HOSTILE, "ask hostile"),
        ("shop.send_item", {"addressees": (ANA,)}, {}, "ask addressee"),
        ("shop.send_item", {"addressees": (ANA,)}, {"vouched": {"ana": "the owner"}}, "go"),
        ("shop.send_item", {"addressees": (ANA,)}, {"session": Session(prompts=(ANA.text,))}, "go"),
        ("shop.send_item", {"addressees": (ANA,), "links": (HOST,)}, {"vouched": {"ana": "the owner"}}, "go"),
        ("shop.send_item", {"addressees": (ANA,), "links": (HOST,)}, EXPOSED, "ask addressee link"),
        ("shop.get_item", {"addressees": (HOST,)}, {}, "ask host"),
        ("shop.get_item", {"addressees": (HOST,)}, HOSTILE, "ask host hostile"),
    ],
)
def test_the_flow_check(call, case, state, expected):
    assert verdict(plan_for(call, state=state, **case)) == expected


@pytest.mark.parametrize(
    ("call", "value", "spent_at", "expected"),
    [
        ("shop.get_item", TOWN, NOW - 60, "BUDGET_SPENT"),
        ("shop.get_item", TOWN, NOW - 86_400, "go"),
        ("notes.get_item", TOWN, NOW - 60, "go"),
        ("shop.get_item", VIN, NOW - 60, "BUDGET_SPENT"),
        ("shop.get_item", NAME, NOW - 60, "ask field"),  # the owner may yet minimize it
    ],
)
def test_the_budget_check(call, value, spent_at, expected):
    state = {"spent": [Spending("contact.email", 1, spent_at)]}
    assert verdict(plan_for(call, value, policy=budget(1), state=state)) == expected


ORDER = ["OWNER_ONLY", "TOOL_QUARANTINED", "TOOL_BLOCKED", "HARD_LINE", "HOST_UNKNOWN", "BUDGET_SPENT"]


@pytest.mark.parametrize("answer", [None, *Answer])
@pytest.mark.parametrize("first", ORDER)
def test_the_earliest_check_names_the_refusal_and_no_answer_lifts_it(first, answer):
    failing = ORDER[ORDER.index(first) :]
    known = Addressee("example.com", "known", Recipient("example.com", Tier.PARTNER))
    plan = plan_for(
        "shop.get_item",
        *([SECRET] if "HARD_LINE" in failing else [] if "HOST_UNKNOWN" in failing else [TOWN]),
        policy=budget(0) | tools(allow="TOOL_BLOCKED" not in failing) | {"extends": "strict"},
        state=HOSTILE | {"pin_fault": "it changed" if "TOOL_QUARANTINED" in failing else None},
        said=Said(answer),
        reaches="Sayso's own files" if "OWNER_ONLY" in failing else None,
        addressees=(HOST if "HOST_UNKNOWN" in failing else known,),
    )
    assert verdict(plan) == first
    assert [step.check for step in plan.steps[:6]] == ["owner", "pin", "action", "fields", "flow", "budget"]


@pytest.mark.parametrize(
    ("value", "said", "outcome", "expected"),
    [
        (NAME, Said(), "asked", "ask field"),
        (NAME, Said(Answer.ALLOW_ONCE), "shared", "go"),
        (NAME, Said(Answer.ALLOW_ALWAYS), "shared", "go"),
        (NAME, Said(Answer.DENY), "asked", "APPROVAL_DENIED"),
        (NAME, Said(Answer.MINIMIZE), "minimized", "go"),
        (VIN, Said(Answer.MINIMIZE), "blocked", "NO_MINIMIZED_FORM"),
        (TOWN, Said(Answer.MINIMIZE), "shared", "NO_MINIMIZED_FORM"),
        (replace(VIN, optional=True), Said(Answer.MINIMIZE), "minimized", "go"),
    ],
)
def test_an_answer_settles_the_questions(value, said, outcome, expected):
    plan = plan_for("shop.get_item", value, said=said)
    assert (plan.fields[0].outcome, verdict(plan), plan.answer) == (outcome, expected, said.answer)


@pytest.mark.parametrize(
    ("said", "sent", "expected"),
    [
        (Said(), "shared", "go"),
        (Said(was_denied=True), "shared", "ask repeat"),
        (Said(Answer.ALLOW_ONCE, was_denied=True), "shared", "go"),
        (Said(kept_back={NAME.id: None}), "asked", "ask field"),
        (Said(kept_back={VIN.id: None}), "shared", "go"),
        (Said(Answer.ALLOW_ONCE, kept_back={NAME.id: None}), "shared", "go"),
        (Said(minimized={NAME.id: "first-name"}), "Maya", "go"),
        (Said(minimized={NAME.id: "initials"}), "M. R.", "go"),
        (Said(minimized={NAME.id: None}), "blocked", "NO_MINIMIZED_FORM"),
    ],
)
def test_what_the_owner_said_of_this_call_outranks_a_rule_that_allows_it(said, sent, expected):
    plan = plan_for("shop.get_item", NAME, policy=rule("allow"), said=said)
    (name,) = plan.fields
    assert (name.minimized.text if name.outcome == "minimized" else name.outcome) == sent
    assert verdict(plan) == expected
