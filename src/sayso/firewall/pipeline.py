"""The way out: decides, settles the call's request, and records it before it leaves."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from sayso.errors import SaysoError
from sayso.firewall import approvals, entries, results, stand_ins
from sayso.firewall.arguments import outgoing
from sayso.firewall.judge import Judgement, judge
from sayso.firewall.parse import ParsedCall
from sayso.firewall.requests import call_digest, details_of, target_digest
from sayso.policy.addressees import anything_in
from sayso.policy.checks.action import cost
from sayso.policy.checks.flow import may_browse
from sayso.policy.plan import Code, Outcome, Plan, Refusal
from sayso.store import ledger
from sayso.store.repos import grants, recipients
from sayso.store.repos.recipients import StandIn
from sayso.store.repos.requests import Request, State
from sayso.terms import Capability, JsonObject


@dataclass(frozen=True)
class Cleared:
    """A call that has been judged and recorded, and may now be sent."""

    parsed: ParsedCall
    plan: Plan
    arguments: JsonObject = field(repr=False)
    entry: JsonObject


@dataclass(frozen=True)
class Refused:
    refusal: Refusal
    entry: JsonObject


@dataclass(frozen=True)
class Held:
    """A call that waits for the owner."""

    request: Request
    is_new: bool


class Outbound:
    def __init__(self, parsed: ParsedCall, now: float, waited_on: str | None = None) -> None:
        self._parsed, self._now, self._waited_on = parsed, now, waited_on
        self._store = parsed.view.store

    def clear_at_once(self) -> Cleared | Held | Refused | None:
        """None if the call needs a stand-in, which a provider takes its time over."""
        with self._store.database.write() as connection:
            result = self._settle(connection, {})
        return None if isinstance(result, dict) else result

    def clear(self) -> Cleared | Held | Refused:
        issued: dict[str, StandIn] = {}
        while True:
            # One transaction decides and records, so an answer or a budget is spent once across processes.
            with self._store.database.write() as connection:
                result = self._settle(connection, issued)
            if not isinstance(result, dict):
                return result
            # A provider is slow to answer, so it is called outside the transaction.
            try:
                issued |= stand_ins.mint(self._parsed, result, self._now)
            except SaysoError as error:
                refusal = Refusal(Code.STAND_IN_FAILED, str(error))
                entry = entries.refused(self._parsed.call, refusal)
                with self._store.database.write() as connection:
                    ledger.append(connection, self._now, entry)
                return Refused(refusal, entry)

    def _settle(
        self, connection: Connection, issued: Mapping[str, StandIn]
    ) -> Cleared | Held | Refused | dict[str, str]:
        """The call's fate, or the stand-ins that it still needs."""
        parsed, store, now = self._parsed, self._store, self._now
        judgement = judge(parsed, connection, now, self._waited_on)
        plan = judgement.plan
        if plan.questions and not plan.refusal:
            return self._ask(connection, judgement)
        wanted = stand_ins.wanted_by(plan)
        if not plan.refusal and (
            missing := {item: kind for item, kind in wanted.items() if item not in issued}
        ):
            return missing
        # Even where a grant made the answer needless, it must not be left for a later call.
        for request in judgement.requests:
            store.requests.close(connection, request.id)
            if request.state is State.PENDING:
                ledger.append(connection, now, entries.answered(request, "settled"))
        recipients.keep_addressees(
            connection, store.cipher, {a.fingerprint: a.text for a in parsed.case.addressees}, now
        )
        if plan.refusal:
            return self._refuse(connection, plan, plan.refusal)
        browses = may_browse(parsed.case, parsed.policy, judgement.state)
        results.note_call(connection, parsed, now, browses=browses)
        arguments = judgement.arguments
        if arguments is None:
            arguments = outgoing(parsed, plan.fields, {item: issued[item] for item in wanted})
        return self._release(connection, plan, arguments)

    def _ask(self, connection: Connection, judgement: Judgement) -> Held:
        parsed, store, now, plan = self._parsed, self._store, self._now, judgement.plan
        if judgement.pending:
            store.requests.hold(connection, judgement.pending.id, now)
            return Held(replace(judgement.pending, held_until=now), is_new=False)
        approvals.close_overdue(store, connection, now)
        for outdated in judgement.requests:
            if outdated.state is State.PENDING:
                approvals.withdraw(store, connection, outdated, now)
        details = details_of(parsed, plan, judgement.state, dict(judgement.refusals))
        digests = (call_digest(parsed), target_digest(parsed))
        span = (now, now + parsed.policy.file.approvals.expire_seconds)
        request = store.requests.make(connection, parsed.call.agent, digests, details, span)
        asked = {"kind": "request", "request": request.id, "about": sorted({q.about for q in plan.questions})}
        ledger.append(connection, now, {**entries.about(parsed.call), **asked})
        return Held(request, is_new=True)

    def _refuse(self, connection: Connection, plan: Plan, refusal: Refusal) -> Refused:
        judged = entries.judged(self._parsed.call, self._parsed.case, plan, refusal, None)
        ledger.append(connection, self._now, *judged)
        return Refused(refusal, judged[0])

    def _release(self, connection: Connection, plan: Plan, arguments: JsonObject) -> Cleared:
        parsed, store, now = self._parsed, self._store, self._now
        call, case = parsed.call, parsed.case
        restored = [p.field for p in plan.fields if not p.field.raw and p.outcome is not Outcome.WITHHELD]
        store.vault.touch(connection, {each.token for each in restored}, now)
        everyday = {each.value for each in restored if each.value.private and each.value.everyday}
        store.vault.sight(connection, parsed.places, everyday)
        grants.spend(connection, call.agent, call.id, cost(case, plan.fields), now)
        stores = case.capability is not Capability.READ and not case.addressees
        if stores and any(entry.vouches for entry in parsed.policy.file.tools):
            written = {text for leaf in parsed.restored for text in anything_in(leaf.text)}
            grants.note_written(connection, [store.fingerprint(text) for text in written], now)
        digest = store.cipher.digest("payload", arguments)
        judged = entries.judged(call, case, plan, None, digest)
        ledger.append(connection, now, *judged)
        return Cleared(parsed, plan, arguments, judged[0])
