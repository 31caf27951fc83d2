"""Holds a call while the owner decides. Any process may answer, so the store is polled."""

from collections.abc import Callable
from contextlib import suppress

import anyio
from anyio.to_thread import run_sync

from sayso.errors import SaysoError
from sayso.firewall import approvals
from sayso.firewall.call import Prompt, Waiting
from sayso.firewall.requests import answers_of, as_text
from sayso.policy.plan import Code, Refusal
from sayso.store.requests import Request, State
from sayso.store.store import Store
from sayso.terms import Answer, JsonObject

_POLL_SECONDS = 0.1
_PROGRESS_SECONDS = 4
_RENEW_SECONDS = 2
_GRACE_SECONDS = 3
"""How long a call that a new grant covers goes on waiting, so that an answer on its way is not too late."""


class Hold:
    """One wait for one request."""

    def __init__(self, store: Store, request: Request, door: Waiting, clock: Callable[[], float]) -> None:
        self._store, self._request, self._door, self._clock = store, request, door, clock
        self._reply: JsonObject | None = None
        self._is_released = False

    async def wait(self, deadline: float, still_asks: Callable[[], bool]) -> JsonObject | Refusal | None:
        """Wait until the request is settled, a grant or rule covers its call, or `deadline` has passed.

        Returns None if the call is to be judged again. A reply is the door's own, to hand back at once.
        """
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._renew)
                if self._door.is_owner:
                    await self._ask(tasks.cancel_scope)
                else:
                    tasks.start_soon(self._ask, tasks.cancel_scope)
                tasks.start_soon(self._keep_client_waiting)
                tasks.start_soon(self._release_once_covered, still_asks)
                with suppress(SaysoError):  # `_stop` meets the same error, and reports it
                    while not self._is_released and await run_sync(self._is_pending):
                        if anyio.current_time() >= deadline:
                            break
                        await anyio.sleep(_POLL_SECONDS)
                tasks.cancel_scope.cancel()
            if self._is_released:
                return None
            refusal = await run_sync(self._stop)
            return self._reply or refusal
        except BaseException:
            with anyio.CancelScope(shield=True), suppress(SaysoError):
                await run_sync(self._withdraw)
            raise

    async def _ask(self, scope: anyio.CancelScope) -> None:
        door, request = self._door, self._request
        said = await door.ask(Prompt(request.id, as_text(request), answers_of(request))) if door.ask else None
        if isinstance(said, Answer):
            via = "callback" if door.is_owner else "client"
            with suppress(SaysoError):  # somebody answered first
                await run_sync(approvals.answer, self._store, request.id, said, self._clock(), via)
        elif said is not None:
            self._reply = said
            scope.cancel()

    async def _keep_client_waiting(self) -> None:
        while self._door.on_wait:
            await self._door.on_wait()
            await anyio.sleep(_PROGRESS_SECONDS)

    async def _renew(self) -> None:
        def renew() -> None:
            with suppress(SaysoError), self._store.database.write() as connection:
                self._store.requests.hold(connection, self._request.id, self._clock())

        while True:
            await anyio.sleep(_RENEW_SECONDS)
            await run_sync(renew)

    async def _release_once_covered(self, still_asks: Callable[[], bool]) -> None:
        while True:
            await anyio.sleep(_RENEW_SECONDS / 2)
            with suppress(SaysoError):
                if not await run_sync(still_asks):
                    break
        await anyio.sleep(_GRACE_SECONDS)
        self._is_released = True

    def _is_pending(self) -> bool:
        with self._store.database.read() as connection:
            return self._store.requests.is_pending(connection, self._request.id, self._clock())

    def _stop(self) -> Refusal | None:
        """End the hold. Returns the refusal for a request that has no answer."""
        store, request, now = self._store, self._request, self._clock()
        with store.database.write() as connection:
            store.requests.hold(connection, request.id, None)
            approvals.close_overdue(store, connection, now)
            latest = store.requests.get(connection, request.id) or request
        if latest.state is State.EXPIRED and not latest.answer:
            return Refusal(Code.APPROVAL_EXPIRED, "the owner did not answer in time")
        if latest.state is not State.PENDING:
            return None
        why = "; ".join(request.details["questions"][:3])
        how = f"`sayso approvals watch`, or `sayso approvals answer {request.id} ANSWER`"
        return Refusal(Code.APPROVAL_REQUIRED, f"waiting for the owner ({why}). They must answer with {how}")

    def _withdraw(self) -> None:
        with self._store.database.write() as connection:
            if latest := self._store.requests.get(connection, self._request.id):
                approvals.withdraw(self._store, connection, latest, self._clock())
