"""Wraps a Python function, so that each call of it goes out and back through the firewall."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from inspect import Parameter
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from sayso.doors.library.runner import RefusedError, Result, Runner, ToolError
from sayso.errors import InputError
from sayso.firewall import Attempt, Call, Cleared
from sayso.mask.restoring import tokens_in
from sayso.mask.walk import leaves_of
from sayso.terms import Json, JsonObject
from sayso.threads import in_thread

_TYPES = {"str": "string", "int": "integer", "float": "number"}
_SPREAD = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Function:
    """A function's signature, as a tool definition and as a way to bind arguments."""

    def __init__(self, function: Callable[..., Any], name: str, unseen: Collection[str]) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise InputError(
                f"`{name}` is a generator, whose items cannot be masked together. Return a list."
            )
        self._signature = inspect.signature(function)
        parameters = self._signature.parameters
        if unknown := set(unseen) - parameters.keys():
            raise InputError(f"`{name}` has no parameter `{min(unknown)}`. Check `unseen`.")
        self._unseen = {*unseen, *({"self", "cls"} & {*list(parameters)[:1]})}
        self._more = next((p.name for p in parameters.values() if p.kind is Parameter.VAR_KEYWORD), None)
        named = [p for p in parameters.values() if p.name not in self._unseen and p.kind not in _SPREAD]
        types = {p.name: _TYPES.get(getattr(p.annotation, "__name__", str(p.annotation))) for p in named}
        schema = {
            "properties": {key: {"type": kind} if kind else {} for key, kind in types.items()},
            "required": [p.name for p in named if p.default is Parameter.empty],
        }
        self.definition: JsonObject = {"name": name, "inputSchema": {"type": "object", **schema}}

    def given(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """Name a call's arguments. Defaults count, since one may be the addressee."""
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        more = bound.arguments.pop(self._more or "", {})
        if more.keys() & bound.arguments.keys():
            raise TypeError("an argument is given twice")
        return {**bound.arguments, **more}

    def as_json(self, given: Mapping[str, Any]) -> JsonObject:
        advice = "Name its parameter in `unseen` if it is your program's own."
        return {
            name: as_json(value, f"The argument `{name}`", advice)
            for name, value in given.items()
            if name not in self._unseen and value is not None
        }

    def bound(
        self, given: Mapping[str, Any], sent: JsonObject, cleared: JsonObject
    ) -> inspect.BoundArguments:
        """Bind the cleared arguments. One that the firewall left alone is the very object that was given."""
        values = {name: value for name, value in given.items() if name not in sent}
        for name, value in cleared.items():
            is_unchanged = name in sent and value == sent[name]
            values[name] = given[name] if is_unchanged else _like(given.get(name), value)
        arguments: dict[str, Any] = {}
        for name, parameter in self._signature.parameters.items():
            if name != self._more:
                # What is withheld must not come back as the default.
                hidden = name not in values and given[name] == parameter.default
                arguments[name] = values.pop(name, None if hidden else parameter.default)
        if self._more:
            arguments[self._more] = values
        return inspect.BoundArguments(self._signature, arguments)


def name_of(work: Callable[..., Any]) -> str:
    if name := getattr(work.func if isinstance(work, partial) else work, "__name__", None):
        return str(name)
    raise InputError(f"A {type(work).__name__} has no name for the tool. Give one with `name=`.")


def as_json(value: Any, what: str, advice: str) -> Json:
    try:
        return to_jsonable_python(value)
    except (ValueError, TypeError):  # pydantic's text would quote the value
        raise InputError(f"{what} is a {type(value).__name__}, which cannot be scanned. {advice}") from None


def _like(original: Any, value: Json) -> Any:
    """`value` in the type that the function was given, such as a model, a path or a list of models."""
    if isinstance(original, list | tuple) and isinstance(value, list) and len(original) == len(value):
        items = list(map(_like, original, value))
        return type(original)(*items) if hasattr(original, "_fields") else type(original)(items)
    if isinstance(original, dict) and isinstance(value, dict):
        return {key: _like(original.get(key), item) for key, item in value.items()}
    if original is None or isinstance(original, str | int | float):
        return value
    try:
        return TypeAdapter(type(original)).validate_python(value)
    except ValidationError:
        raise InputError(f"What may be sent does not fit the type {type(original).__name__}.") from None


T = TypeVar("T")
_HANDED = ContextVar[set[str] | None]("handed", default=None)


def handed(masked: T) -> T:
    """Note the tokens that a running guarded function gets, so that they are not masked a second time."""
    if (tokens := _HANDED.get()) is not None:
        tokens |= tokens_in(leaves_of([masked.text, masked.data] if isinstance(masked, Result) else masked))
    return masked


@dataclass(frozen=True)
class GuardedFunction:
    """Takes each call of a function out and back through the firewall."""

    runner: Runner
    function: Function
    call_for: Callable[[JsonObject], Call]
    raises: bool

    def around(self, work: Callable[..., Any]) -> Callable[..., Any]:
        clear = self.runner.firewall.clear

        @functools.wraps(work)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            given = self.function.given(args, kwargs)
            call = self.call_for(self.function.as_json(given))
            cleared = self.runner.run(lambda door: clear(call, door))
            if isinstance(cleared, Attempt):
                return self._refused(cleared)
            with self._running(cleared):
                bound = self.function.bound(given, call.arguments, cleared.arguments)
                reply = _reply(work(*bound.args, **bound.kwargs))
            return handed(self._finish(cleared, reply))

        @functools.wraps(work)
        async def guarded_async(*args: Any, **kwargs: Any) -> Any:
            given = self.function.given(args, kwargs)
            call = self.call_for(self.function.as_json(given))
            cleared = await self.runner.arun(lambda door: clear(call, door))
            if isinstance(cleared, Attempt):
                return self._refused(cleared)
            with self._running(cleared):
                bound = self.function.bound(given, call.arguments, cleared.arguments)
                reply = _reply(await work(*bound.args, **bound.kwargs))
            return handed(await in_thread(self._finish, cleared, reply))

        is_async = any(map(inspect.iscoroutinefunction, (work, type(work).__call__)))
        return guarded_async if is_async else guarded

    @contextmanager
    def _running(self, cleared: Cleared) -> Iterator[None]:
        """Mask what the function raises, since frameworks show an exception to the model."""
        firewall, outer = self.runner.firewall, _HANDED.set(cleared.parsed.call.handed)
        try:
            yield
        except Exception as error:
            content = [{"type": "text", "text": text} for text in _texts_of(error)]
            masked = firewall.finish(cleared, {"content": content, "isError": True}).result["content"]
            if masked == content:
                raise
            raise ToolError(f"{type(error).__name__}: {masked[0]['text']}") from None
        except BaseException:
            firewall.abandon(cleared)
            raise
        finally:
            _HANDED.reset(outer)

    def _finish(self, cleared: Cleared, reply: JsonObject) -> Any:
        attempt = self.runner.firewall.finish(cleared, reply)
        if attempt.refusal:
            return self._refused(attempt)
        if "structuredContent" in reply:
            return attempt.result["structuredContent"]
        return Result.of(attempt).text

    def _refused(self, attempt: Attempt) -> str:
        if self.raises:
            raise RefusedError(Result.of(attempt))
        return Result.of(attempt).text


def _texts_of(error: BaseException) -> list[str]:
    """All that a traceback would show of it, its own text first: notes, causes and a group's members."""
    seen, texts = [error], list[str]()
    for each in seen:
        texts += [str(each), repr(each), *map(str, getattr(each, "__notes__", ()))]
        before = each.__cause__ if each.__suppress_context__ else each.__context__
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        seen += [other for other in (before, *members) if other is not None and other not in seen]
    return texts


def _reply(value: Any) -> JsonObject:
    if isinstance(value, str):
        return {"content": [{"type": "text", "text": value}]}
    return {"content": [], "structuredContent": as_json(value, "The result", "Return text or plain data.")}
