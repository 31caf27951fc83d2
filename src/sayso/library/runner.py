"""Runs the firewall on a thread of its own, so that callers need no event loop and may have any number."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, TypeVar

import anyio
from anyio.from_thread import start_blocking_portal
from anyio.to_thread import run_sync

from sayso.errors import InputError, SaysoError
from sayso.firewall import Firewall, Waiting, covering
from sayso.firewall.call import Prompt
from sayso.library.outcomes import Question
from sayso.terms import Answer

if TYPE_CHECKING:
    from sayso.proxy.toolbox import Toolbox

T = TypeVar("T")
Said = str | bool | None
Ask = Callable[[Question], Said | Awaitable[Said]]


class Runner(ExitStack):
    def __init__(self, firewall: Firewall, agent: str, ask: Ask | None) -> None:
        super().__init__()
        self.firewall, self._agent, self._ask = firewall, agent, ask
        self._lock, self._names = threading.Lock(), set[str]()
        self._toolbox: Toolbox | None = None
        self.callback(firewall.store.close)
        self._portal = self.enter_context(start_blocking_portal())
        self.callback(self._portal.start_task_soon(self._keep_covered).cancel)
        self._is_open = True
        self.callback(setattr, self, "_is_open", False)

    def toolbox(self) -> "Toolbox":
        """Opened on first use, since a program that only guards functions needs no MCP."""
        from sayso.proxy.toolbox import open_toolbox

        self._check_open()
        with self._lock:
            if self._toolbox is None:
                opened = self._portal.wrap_async_context_manager(open_toolbox(self.firewall))
                self._toolbox = self.enter_context(opened)
            return self._toolbox

    def cover(self, *names: str) -> None:
        """Tell the model door that these tools are judged here."""
        self._names.update(names)
        covering.cover(self.firewall.store, self._agent, self.firewall.clock(), bare=names)

    def run(self, work: Callable[[Waiting], Awaitable[T]]) -> T:
        future = self._portal.start_task_soon(work, self._door(None))
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, a later answer must not run the call

    async def arun(self, work: Callable[[Waiting], Awaitable[T]]) -> T:
        door = self._door(asyncio.get_running_loop())
        return await asyncio.wrap_future(self._portal.start_task_soon(work, door))

    def _check_open(self) -> None:
        if not self._is_open:
            raise SaysoError("This Firewall has been closed. Make a new one.")

    def _door(self, loop: asyncio.AbstractEventLoop | None) -> Waiting:
        self._check_open()
        if (callback := self._ask) is None:
            return Waiting()

        async def ask(prompt: Prompt) -> Answer | None:
            question = await run_sync(self._question, prompt)
            said = await run_sync(callback, question, abandon_on_cancel=True)
            if inspect.iscoroutine(said):  # it belongs to the caller's loop
                said = await asyncio.wrap_future(
                    asyncio.run_coroutine_threadsafe(said, loop or asyncio.get_running_loop())
                )
            return _answer(said)

        return Waiting(ask=ask, is_owner=True)

    def _question(self, prompt: Prompt) -> Question:
        store, request_id = self.firewall.store, prompt.id
        with store.database.read() as connection:
            details = request.details if (request := store.requests.get(connection, request_id)) else {}
        self.firewall.record({"kind": "reveal", "request": request_id})
        answers = [answer for answer in prompt.answers if answer in set(Answer)]
        shown = (details["addressees"], details["fields"], details["questions"])
        return Question(request_id, details["tool"], prompt.text, *shown, answers)

    async def _keep_covered(self) -> None:
        while True:
            await anyio.sleep(covering.LASTS_SECONDS / 24)
            with suppress(SaysoError):
                await run_sync(self.cover, *self._names)


def _answer(said: object) -> Answer | None:
    if said is None or isinstance(said, bool):
        return {True: Answer.ALLOW_ONCE, False: Answer.DENY, None: None}[said]
    if str(said).strip().lower() not in set(Answer):
        raise InputError(f"The `ask` callback must return one of: {', '.join(Answer)}")
    return Answer(str(said).strip().lower())
