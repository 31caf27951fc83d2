"""The Python door: the firewall as a program meets it. `sayso` exports its names."""

import os
import re
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from pydantic import ValidationError

from sayso import firewall as core
from sayso.app import open_app
from sayso.doors.library.functions import Function, GuardedFunction, as_json, handed, name_of
from sayso.doors.library.runner import Ask, Question, RefusedError, Result, Runner, ToolError
from sayso.errors import InputError
from sayso.firewall import prompts
from sayso.firewall.call import own_upstream
from sayso.home import Home
from sayso.policy.model import RecipientFacts, ToolFacts
from sayso.terms import DEFAULT_AGENT, NAME, JsonObject, stated
from sayso.threads import in_thread

__all__ = ["Firewall", "Question", "RefusedError", "Result", "ToolError"]


T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
_OWN = "functions"
_LONGEST_CONVERSATION = 200


class Firewall:
    """One agent's way through the firewall. It is safe to share between threads and event loops.

    Args:
        config: The policy. Default: policy.yaml in Sayso's home, or the recommended rules.
        agent: Whose tokens, grants and session these are.
        ask: Gets a `Question`, and returns `minimize`, `allow_once`, `allow_always` or `deny`; True or
            False; or None to wait for an answer from elsewhere. It may be async.
        home: Default: SAYSO_HOME, or the platform's data folder.
    """

    def __init__(
        self,
        config: str | os.PathLike[str] | None = None,
        *,
        agent: str = DEFAULT_AGENT,
        ask: Ask | None = None,
        home: str | os.PathLike[str] | None = None,
    ) -> None:
        if not re.fullmatch(NAME, agent):
            raise InputError("An agent's name has up to 64 letters, digits, dots, dashes and underscores.")
        app = open_app(None if config is None else Path(config), home=Home.locate(home))
        self.agent = agent
        self._conversation = ContextVar("conversation", default="")
        self._runner = Runner(app, agent, ask)
        # A guarded function keeps the firewall alive, so this runs at exit at the latest.
        self._close = weakref.finalize(self, self._runner.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await in_thread(self.close)

    def close(self) -> None:
        """Stop the upstreams, and sign the ledger."""
        self._close()

    def tool(
        self,
        recipient: str,
        purpose: str | None = None,
        *,
        capability: str | None = None,
        tier: str | None = None,
        trust: str | None = None,
        addressees: Sequence[str] | None = None,
        resources: Sequence[str] | None = None,
        name: str | None = None,
        unseen: Sequence[str] = (),
        raises: bool = False,
    ) -> Callable[[F], F]:
        """Guard a function, sync or async. It gets what may be sent, and its result comes back masked.

        Args:
            recipient: Who gets the arguments, as rules name it; `self` for the owner's own machine.
            name: Default: the function's. In the policy, the tool is `recipient.name`.
            unseen: Parameters that are your program's own, such as a connection. They are not judged.
            raises: Raise `RefusedError` for a refusal. Default: return its text, for the model to read.

        The others are the policy's keys of the same names, and the policy wins where it states them.
        """
        if callable(recipient):
            raise InputError('Say who gets the call, as in @firewall.tool(recipient="mailer").')
        if recipient == "self":
            recipient, tier = _OWN, "self"
        keys = {"capabilities": capability, "trust": trust, "addressees": addressees, "resources": resources}
        try:
            party = RecipientFacts.model_validate({"id": recipient, "tier": tier, "purpose": purpose})
            facts = ToolFacts.model_validate(stated(**keys, purpose=purpose))
        except ValidationError as error:
            fault = error.errors()[0]
            key = fault["loc"][0] if fault["loc"] else "recipient"
            raise InputError(f"`{key}`: {fault['msg']}.") from None
        upstream = own_upstream(party.id, tier=party.tier)

        def decorate(work: F) -> F:
            function = Function(work, name or name_of(work), unseen)
            self._runner.cover(function.definition["name"])

            def call_for(arguments: JsonObject) -> core.Call:
                session = self._conversation.get()
                return core.Call(
                    self.agent,
                    party.id,
                    function.definition,
                    arguments,
                    session,
                    upstream=upstream,
                    facts=facts,
                    shortens=False,
                )

            return cast("F", GuardedFunction(self._runner, function, call_for, raises).around(work))

        return decorate

    def tools(self) -> list[JsonObject]:
        """The MCP definitions of the upstreams' tools and those for tokens, under the names for `call`."""
        router = self._runner.router()
        offered = self._runner.run(lambda _: router.tools(self.agent, covers=True))
        return [each.definition | {"name": each.name} for each in offered]

    def call(self, tool: str, arguments: JsonObject | None = None) -> Result:
        """Call an upstream's tool, by its listed name or as `server.tool`. A refusal is a result too."""
        router, session, plain = self._runner.router(), self._conversation.get(), _plain(arguments or {})
        attempt = self._runner.run(lambda door: router.call(self.agent, tool, plain, session, door))
        return handed(Result.of(attempt))

    async def acall(self, tool: str, arguments: JsonObject | None = None) -> Result:
        """As `call`, under asyncio."""
        router = await in_thread(self._runner.router)
        session, plain = self._conversation.get(), _plain(arguments or {})
        attempt = await self._runner.arun(lambda door: router.call(self.agent, tool, plain, session, door))
        return handed(Result.of(attempt))

    def mask(self, data: T) -> T:
        """Text or JSON, with a token in place of each private value."""
        session = self._conversation.get()
        (masked,) = prompts.mask(self._runner.firewall, self.agent, [_plain(data)], conversation=session)
        return cast("T", handed(masked))

    def restore(self, data: T) -> T:
        """Undo `mask`, for the owner's eyes. No rule applies, so never hand the result to a tool or a model.

        Raises:
            TokenError: A token is damaged, or not this agent's.
        """
        return cast("T", prompts.restore_exactly(self._runner.firewall, self.agent, _plain(data)))

    def prompt(self, words: str) -> str:
        """Mask what the owner typed. The addressees that it names need no question in this session."""
        firewall, session = self._runner.firewall, self._conversation.get()
        firewall.hear(words, agent=self.agent, conversation=session)
        return str(prompts.mask(firewall, self.agent, [words], conversation=session, prompts=[0])[0])

    @contextmanager
    def conversation(self, name: str) -> Iterator[None]:
        """Calls inside share a session of their own."""
        if len(name) > _LONGEST_CONVERSATION:
            raise InputError(f"A conversation's name has up to {_LONGEST_CONVERSATION} characters.")
        before = self._conversation.set(name)
        try:
            yield
        finally:
            self._conversation.reset(before)


def _plain(data: object) -> Any:
    return as_json(data, "The data", "Give text or plain data.") if not isinstance(data, str) else data
