"""Runs the firewall on a thread of its own, so that callers need no event loop and may have any number."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from anyio.from_thread import start_blocking_portal

from sayso.app import App
from sayso.errors import InputError, SaysoError
from sayso.firewall import Attempt, Waiting
from sayso.firewall.call import Prompt
from sayso.records import RevealEntry
from sayso.terms import Answer, Json, JsonObject
from sayso.threads import in_thread

if TYPE_CHECKING:
    from sayso.doors.router import Router


@dataclass(frozen=True)
class Result:
    """How a call ended. Private values in it are tokens."""

    ok: bool
    verdict: str
    """`clean`, `allowed`, `minimized`, `consented` or `blocked`."""
    code: str | None
    """The reason code of a refusal."""
    text: str
    """What to tell the model: the tool's text, or the refusal."""
    data: Json
    """The result as plain data; None for a refusal."""
    fields: list[JsonObject]
    """What happened to each private value in the arguments."""

    @classmethod
    def of(cls, attempt: Attempt) -> "Result":
        result, refusal, entry = attempt.result, attempt.refusal, attempt.entry
        texts = [block["text"] for block in result.get("content", ()) if block.get("type") == "text"]
        return cls(
            ok=attempt.ok,
            verdict=entry.verdict,
            code=refusal and refusal.code.value,
            text=str(result.get("message", "")) if attempt.failed else "\n".join(texts),
            data=attempt.data,
            fields=[each.as_json() for each in entry.fields],
        )


@dataclass(frozen=True)
class Question:
    """A request for the owner. It holds real values, so never show it to a model."""

    id: str
    tool: str
    text: str = field(repr=False)
    """All of it, ready to print."""
    addressees: list[str] = field(repr=False)
    fields: list[JsonObject] = field(repr=False)
    """Each has `path`, `type`, `exact`, `minimized` and `rule`."""
    reasons: list[str]
    answers: list[str] = field(default_factory=list)
    """The answers that mean something for it."""

    def __str__(self) -> str:
        return self.text


class RefusedError(SaysoError):
    """The firewall refused a call."""

    def __init__(self, result: Result) -> None:
        super().__init__(result.text)
        self.code = result.code


class ToolError(SaysoError):
    """Stands for an exception of a guarded function whose text held a private value."""


T = TypeVar("T")
Said = str | bool | None
Ask = Callable[[Question], Said | Awaitable[Said]]


class Runner(ExitStack):
    """Owns the firewall's thread and event loop, and closes the app with them."""

    def __init__(self, app: App, agent: str, ask: Ask | None) -> None:
        super().__init__()
        self.firewall, self._agent, self._ask = app.firewall, agent, ask
        self._handoff = app.firewall.handoff(agent)
        self._lock, self._names = threading.Lock(), set[str]()
        self._router: Router | None = None
        self.callback(app.close)
        self._portal = self.enter_context(start_blocking_portal())
        self.callback(self._portal.start_task_soon(self._handoff.keep_claim).cancel)
        self._is_open = True
        self.callback(setattr, self, "_is_open", False)

    def router(self) -> "Router":
        """Return the router, opening it on first use: a program that only guards functions needs no MCP."""
        from sayso.doors.router import open_router

        self._check_open()
        with self._lock:
            if self._router is None:
                opened = self._portal.wrap_async_context_manager(open_router(self.firewall))
                self._router = self.enter_context(opened)
            return self._router

    def cover(self, *names: str) -> None:
        """Tell the model door that these tools are judged here."""
        self._names.update(names)
        self._handoff.claim(bare=self._names)

    def run(self, work: Callable[[Waiting], Awaitable[T]]) -> T:
        future = self._portal.start_task_soon(work, self._waiting(None))
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, a later answer must not run the call

    async def arun(self, work: Callable[[Waiting], Awaitable[T]]) -> T:
        waiting = self._waiting(asyncio.get_running_loop())
        return await asyncio.wrap_future(self._portal.start_task_soon(work, waiting))

    def _check_open(self) -> None:
        if not self._is_open:
            raise SaysoError("This Firewall has been closed. Make a new one.")

    def _waiting(self, loop: asyncio.AbstractEventLoop | None) -> Waiting:
        self._check_open()
        if (callback := self._ask) is None:
            return Waiting()

        async def ask(prompt: Prompt) -> Answer | None:
            question = await in_thread(self._question, prompt)
            said = await in_thread(callback, question, abandon=True)
            if inspect.iscoroutine(said):  # it belongs to the caller's loop
                said = await asyncio.wrap_future(
                    asyncio.run_coroutine_threadsafe(said, loop or asyncio.get_running_loop())
                )
            return _answer(said)

        return Waiting(ask=ask, is_owner=True)

    def _question(self, prompt: Prompt) -> Question:
        details = prompt.details
        answers = [answer for answer in prompt.answers if answer in set(Answer)]
        shown = ([*details.addressees], [field.as_json() for field in details.fields], [*details.questions])
        self.firewall.record(RevealEntry(request=prompt.id))
        return Question(prompt.id, details.tool, prompt.text, *shown, answers)


def _answer(said: object) -> Answer | None:
    if said is None or isinstance(said, bool):
        return {True: Answer.ALLOW_ONCE, False: Answer.DENY, None: None}[said]
    if str(said).strip().lower() not in set(Answer):
        raise InputError(f"The `ask` callback must return one of: {', '.join(Answer)}")
    return Answer(str(said).strip().lower())
