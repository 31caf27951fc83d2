"""Runs the checks in their one order. The strictest result wins."""

from dataclasses import replace

from sayso.policy.case import CallState, Case
from sayso.policy.checks.action import check_action, check_budget
from sayso.policy.checks.fields import check_fields, minimized, plan_field, reopened, with_card_details
from sayso.policy.checks.flow import check_flow
from sayso.policy.plan import Code, FieldPlan, Outcome, Plan, Reason, Refusal, Said, Step
from sayso.policy.policy import Policy
from sayso.terms import Answer


def decide(case: Case, policy: Policy, state: CallState, said: Said | None = None) -> Plan:
    """The plan for a call. An answer settles its questions, and lifts no refusal."""
    said = said or Said()
    fields = _plan_fields(case, policy, state, said)
    tier, action = check_action(case, policy, state)
    steps = [
        _check_owner(case),
        _check_pin(state),
        action,
        check_fields(fields),
        check_flow(case, policy, state),
        check_budget(case, fields, policy, state),
    ]
    if said.answer:
        steps = [*(replace(step, questions=[]) for step in steps), _check_answer(said.answer, fields)]
    elif said.was_denied:
        question = Reason("repeat", "you said no to this same call before")
        steps.append(Step("ask", "the owner denied this same call before", questions=[question]))
    return Plan(steps, fields, tier, said.answer)


def _plan_fields(case: Case, policy: Policy, state: CallState, said: Said) -> list[FieldPlan]:
    """What the rules make of each field, and then what the owner said."""
    fields = [plan_field(field, case, policy, state) for field in case.fields]
    if forms := {**said.kept_back, **said.minimized}:
        fields = [
            reopened(p, forms[p.field.id], case, policy, state.now) if p.field.id in forms else p
            for p in fields
        ]
    chosen = {p.field.id for p in fields} if said.answer is Answer.MINIMIZE else said.minimized
    fields = minimized(fields, chosen, case) if chosen else with_card_details(fields)
    if said.answer and said.answer.is_yes:
        return [replace(p, outcome=Outcome.SHARED) if p.outcome is Outcome.ASKED else p for p in fields]
    return fields


def _check_answer(answer: Answer, fields: list[FieldPlan]) -> Step:
    step = Step("ask", f"the owner said {answer}")
    if answer is Answer.DENY:
        step.refusal = Refusal(Code.APPROVAL_DENIED, "the owner said no")
    elif answer is Answer.MINIMIZE and all(p.outcome in (Outcome.HOME, Outcome.SHARED) for p in fields):
        step.refusal = Refusal(
            Code.NO_MINIMIZED_FORM, "the owner chose to minimize, and nothing in it can be"
        )
    return step


def _check_owner(case: Case) -> Step:
    if case.reaches:
        cause = f"the call reaches {case.reaches}"
        return Step("owner", cause, Refusal(Code.OWNER_ONLY, cause))
    return Step("owner", "it touches nothing that only the owner may")


def _check_pin(state: CallState) -> Step:
    if fault := state.pin_fault:
        return Step("pin", fault, Refusal(Code.TOOL_QUARANTINED, f"the tool is held back: {fault}"))
    return Step("pin", "its definition is the pinned one")
