"""One call, out and back."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import anyio
from anyio.lowlevel import checkpoint_if_cancelled

from sayso.adapters.notifications import notify
from sayso.adapters.policy_file import PolicySource
from sayso.errors import SaysoError, ServerError, StoreLockedError, TokenError, UpstreamError
from sayso.firewall import entries, inbound, results, sessions, tools
from sayso.firewall.approvals import Hold
from sayso.firewall.call import Attempt, Call, Send, Waiting, refusal_for, refusal_result, refusal_text
from sayso.firewall.inbound import Inbound
from sayso.firewall.judge import judge
from sayso.firewall.parse import ParsedCall
from sayso.firewall.pipeline import Cleared, Held, Outbound, Refused
from sayso.firewall.self_protection import SelfProtection
from sayso.firewall.vault_cache import VaultCache
from sayso.mask.masking import mask
from sayso.mask.restoring import without_tokens
from sayso.mask.walk import is_small
from sayso.policy.plan import Code, Refusal
from sayso.policy.policy import Policy
from sayso.records import Entry
from sayso.store import ledger
from sayso.store.repos.grants import verified_hosts
from sayso.store.repos.pins import Pin
from sayso.store.store import Store
from sayso.terms import DEFAULT_AGENT, ActionTier, Json, JsonObject
from sayso.threads import in_thread

log = logging.getLogger(__name__)
T = TypeVar("T")
_REFUSED = -32603


class Firewall:
    def __init__(self, store: Store, policies: PolicySource, clock: Callable[[], float] = time.time) -> None:
        self.store = store
        self.policies = policies
        self.clock = clock
        self.vault_cache = VaultCache(store, clock)
        self.summon: Callable[[str, str], None] | None = None
        """Takes the notification of a new request, to say in it where the owner can answer."""

    @property
    def policy(self) -> Policy:
        return self.policies.current()

    async def call(self, call: Call, send: Send, door: Waiting | None = None) -> JsonObject:
        """Judge a call, send what may leave, and return the masked result or a refusal.

        Raises:
            ServerError: The server's own error, masked; or the refusal of a call that is not to a tool.
        """
        attempt = await self.attempt(call, send, door)
        if attempt.refusal and call.is_method:  # only a tool's result has room for an error
            raise ServerError({"code": _REFUSED, "message": refusal_text(attempt.refusal)})
        if attempt.failed:
            raise ServerError(attempt.result)
        return attempt.result

    async def attempt(self, call: Call, send: Send, door: Waiting | None = None) -> Attempt:
        """As `call`, and tells what was decided."""
        cleared = await self.clear(call, door)
        if isinstance(cleared, Attempt):
            return cleared
        try:
            reply, failed = await send(cleared.arguments), False
        except ServerError as error:
            reply, failed = error.error, True
        except BaseException as error:
            with anyio.CancelScope(shield=True):
                await in_thread(self.abandon, cleared)
            if isinstance(error, UpstreamError):
                return _refused(Refused(Refusal(Code.UPSTREAM_FAILED, str(error)), cleared.entry))
            raise
        finish = partial(self.finish, cleared, reply, failed)
        with anyio.CancelScope(shield=True):
            attempt = self._at_once(reply, finish) or await in_thread(finish)
        if call.is_method or failed or attempt.refusal:
            return attempt
        return replace(attempt, result=results.with_changes_told(attempt.result, cleared.plan))

    async def clear(self, call: Call, door: Waiting | None = None) -> Cleared | Attempt:
        """The way out alone, for a door that runs the tool itself. An `Attempt` means: do not run it."""
        try:
            cleared = await self._clear(call, door or Waiting())
        except Exception as error:  # fail closed
            refusal = refusal_for(error, "the call was not sent")
            cleared = Refused(refusal, entries.refused(call, refusal))
            if not isinstance(error, StoreLockedError):  # or the agent would wait as long again
                with anyio.CancelScope(shield=True):
                    await in_thread(self._try_to_record, cleared.entry)
        if isinstance(cleared, Refused):
            if cleared.refusal.code is Code.TOOL_BLOCKED:
                self._notify("Sayso blocked a call", f"{call.agent} tried to call {call.ref}.")
            return _refused(cleared)
        if not isinstance(cleared, Cleared):
            return Attempt(cleared, entries.about(call))
        if cleared.plan.action is ActionTier.VISIBLE and not cleared.plan.answer:
            self._notify("Sayso let a call through", f"{call.agent} called {call.ref}.")
        return cleared

    def finish(self, cleared: Cleared, reply: JsonObject, failed: bool = False) -> Attempt:
        """The way back for a cleared call."""
        try:
            masked, found = self._receive(cleared.parsed, reply, failed)
        except Exception as error:  # fail closed
            self.abandon(cleared, "withheld")
            return _refused(
                Refused(refusal_for(error, "the call ran, but its result is withheld"), cleared.entry)
            )
        return Attempt(masked, cleared.entry, failed=failed, quarantined=found)

    def abandon(self, cleared: Cleared, outcome: str = "unknown") -> None:
        """Record that a cleared call has no result for the agent."""
        self._try_to_record({**entries.about(cleared.parsed.call), "kind": "result", "outcome": outcome})

    def receive(self, about: Call, message: JsonObject, kind: str = "message") -> JsonObject:
        """Quarantine and mask what a server sends outside a call: a list, a notice, a request of its own.

        With the kind `result`, it is the result of a call that another process or request cleared.
        """
        try:
            parsed = self.read(about)
        except TokenError:  # the arguments have been restored, and may hold what only looks like a token
            parsed = self.read(replace(about, arguments=without_tokens(about.arguments)))
        return self._receive(parsed, message, kind=kind)[0]

    def expand(self, agent: str, tail: str, page: int) -> JsonObject:
        """One page of what was cut from a result, as a tool result, for the agent that it was cut for."""
        found = inbound.page_of(self.inbound(agent), tail, page)
        return refusal_result(found) if isinstance(found, Refusal) else found

    async def refuse(self, agent: str, server: str | None, refusal: Refusal) -> Attempt:
        """Record a call that a door could not deliver."""
        entry = {"kind": "call", "agent": agent, "recipient": server, "verdict": "blocked"}
        entry["reason"] = refusal.code.value
        await in_thread(self._try_to_record, entry)
        return _refused(Refused(refusal, entry))

    def list_tools(self, agent: str, server: str, definitions: list[JsonObject]) -> list[JsonObject]:
        """The pinned definitions as the agent gets them: masked, with schemas that admit tokens."""
        return tools.tools(self.inbound(agent), server, definitions, self._held_back)

    def pin_tools(self, agent: str, server: str, definitions: list[JsonObject]) -> None:
        """For a door whose agent may call without listing: the owner still sees every tool."""
        tools.pin_tools(self.inbound(agent), server, definitions, self._held_back)

    def instructions(self, agent: str, server: str, text: str) -> str | None:
        """A server's instructions, masked; None while they are held back."""
        return tools.instructions(self.inbound(agent), server, text, self._held_back)

    def hear(self, prompt: str, *, agent: str = DEFAULT_AGENT, conversation: str = "") -> None:
        """Take words that the owner typed. They vouch for the addressees that they name, in that session.

        Never pass an attachment, a tool result or anything else that a stranger could have written.
        """
        sessions.hear(self.store, agent, conversation, prompt, self.clock())

    def redact(self, data: T) -> T:
        """Text or JSON that is fit for a log: each private value is replaced by its kind, for good."""
        redacted: T = mask(data, self.vault_cache.view(self.policy).finder, lambda v: f"[{v.kind}]").data
        return redacted

    def record(self, *records: Entry | JsonObject) -> None:
        with self.store.database.write() as connection:
            ledger.append(connection, self.clock(), *records)

    def _try_to_record(self, entry: JsonObject) -> None:
        """Nothing is being sent, so a store that is down must not hide the reason from the agent."""
        with suppress(SaysoError):
            self.record(entry)

    def inbound(self, agent: str) -> Inbound:
        policy = self.policy
        return Inbound(agent, policy, self.vault_cache.view(policy), self.clock())

    def read(self, call: Call) -> ParsedCall:
        """Take a call apart, without judging or recording it."""
        policy = self.policy.including(call.upstream)
        view = self.vault_cache.view(policy)
        guard = SelfProtection(self.store.home.path, [self.policies.path, *map(Path, policy.graph_files)])
        with self.store.database.read() as connection:
            return ParsedCall(call, policy, view, guard, connection, self.clock())

    async def _clear(self, call: Call, door: Waiting) -> Cleared | Refused | JsonObject:
        """Judge the call, and again after each answer: the policy may have changed meanwhile."""
        began, most_seconds = anyio.current_time(), door.most_seconds
        waited_on = None
        while isinstance(held := await self._judge(call, waited_on), Held):
            request, policy, waited_on = held.request, self.policy, held.request.id
            deadline = began + min(policy.file.approvals.hold_seconds, most_seconds)
            if not (door.is_owner or policy.agent(call.agent).elicitation):
                door = Waiting(door.on_wait)
            if held.is_new and not door.is_owner:
                log.warning("%s waits for your answer. Run `sayso approvals watch`.", request.id)
                with anyio.CancelScope(shield=True):  # only the hold can withdraw the request
                    await in_thread(self._call_owner, f"{call.agent} wants to call {call.ref}.")
            ending = await Hold(self.store, request, door, self.clock).wait(deadline, self._watcher(call))
            if isinstance(ending, Refusal):
                return Refused(ending, entries.refused(call, ending))
            if ending is not None:
                return ending
        return held

    async def _judge(self, call: Call, waited_on: str | None) -> Cleared | Held | Refused:
        def outbound() -> Outbound:
            return Outbound(self.read(call), self.clock(), waited_on)

        await checkpoint_if_cancelled()
        fate = self._at_once(call.arguments, lambda: outbound().clear_at_once())
        return fate or await in_thread(lambda: outbound().clear())

    def _at_once(self, data: Json, work: Callable[[], T]) -> T | None:
        """Small work that waits for nothing costs less than the trip to a thread. None: take the trip."""
        if not (is_small(data) and self.vault_cache.is_at_hand):
            return None
        with self.store.database.head_start() as has_begun:
            # Catching up here would hold up this process's other calls, and every process's writes.
            return work() if has_begun and not self._is_far_behind() else None

    def _is_far_behind(self) -> bool:
        try:
            return self.vault_cache.is_far_behind(self.policy)
        except SaysoError:  # the work meets it again, and knows whom to tell
            return True

    def _watcher(self, call: Call) -> Callable[[], bool]:
        """A test of whether a held call still needs the owner. It judges only after a change."""
        seen: object = None

        def still_asks() -> bool:
            nonlocal seen
            with self.store.database.read() as connection:
                grants = self.store.grants.live(connection, self.clock())
                before, seen = seen, (self.policy, grants, verified_hosts(connection))
            if seen == before:
                return True
            parsed = self.read(call)
            with self.store.database.rehearse() as connection:
                plan = judge(parsed, connection, self.clock()).plan
            return bool(plan.questions) and not plan.refusal

        return still_asks

    def _notify(self, title: str, body: str) -> None:
        if self.policy.file.approvals.notify:
            notify(title, body)

    def _call_owner(self, body: str) -> None:
        title = "Sayso needs your answer"
        if self.summon and self.policy.file.approvals.notify:
            self.summon(title, body)
        else:
            self._notify(title, f"{body} Run: sayso approvals watch")

    def _held_back(self, pin: Pin) -> None:
        log.warning("%r is %s, and is held back. Review it with `sayso tools diff`.", pin.ref, pin.state)
        self._notify(
            "Sayso held a tool back", f"A tool of {pin.server} is {pin.state}. Run: sayso tools diff"
        )

    def _receive(
        self, parsed: ParsedCall, reply: JsonObject, failed: bool = False, kind: str = "result"
    ) -> tuple[JsonObject, int]:
        call = parsed.call
        masked, found = results.receive(self.inbound(call.agent), parsed, reply, failed=failed, kind=kind)
        if any(passage.hostile for passage in found):
            self._notify(
                "Sayso removed an injection", f"It was in a result of {call.ref}. Run: sayso sessions"
            )
        return masked, len(found)


def _refused(refused: Refused) -> Attempt:
    return Attempt(refusal_result(refused.refusal), refused.entry, refused.refusal)
