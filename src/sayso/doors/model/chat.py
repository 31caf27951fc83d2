"""Answers in the dialect of OpenAI's Chat Completions."""

from collections import defaultdict
from collections.abc import AsyncIterator

from sayso.doors.model.request import call_in
from sayso.doors.model.streams import ServerEvent, Texts, event
from sayso.doors.model.turn import Turn
from sayso.terms import JsonObject

_CALL_KEYS = ("tool_calls", "function_call")
_GROWING = ("arguments", "input", "name")


async def whole(answer: JsonObject, turn: Turn) -> None:
    for choice in answer.get("choices") or ():
        message = choice.get("message") or {}
        if isinstance(message.get("content"), str):
            message["content"] = await turn.reveal(message["content"])
        await _judge(choice, message, turn, has_text=bool(message.get("content")))


async def streamed(events: AsyncIterator[ServerEvent], turn: Turn) -> AsyncIterator[bytes]:
    texts, spoke = Texts(turn), set[int]()
    held = defaultdict[int, JsonObject](dict)
    last: JsonObject = {}

    async def finish(choice: JsonObject) -> None:
        index, delta = choice.get("index", 0), choice["delta"]
        if rest := await texts.feed(index, "", last=True):
            delta["content"] = (delta.get("content") or "") + rest
        delta |= held.pop(index, {})
        await _judge(choice, delta, turn, has_text=index in spoke)
        for place, call in enumerate(delta.get("tool_calls") or ()):
            call["index"] = place
        await turn.end()

    async for raw, data in events:
        if held and b"[DONE]" in raw and not data:  # some servers give no reason for finishing
            choices: list[JsonObject] = [
                {"index": index, "delta": {}, "finish_reason": None} for index in held
            ]
            for choice in choices:
                await finish(choice)
            yield event(last | {"choices": choices})
        before = repr(data)
        for choice in data.get("choices") or ():
            last, index, delta = data, choice.get("index", 0), choice.get("delta") or {}
            choice["delta"] = delta
            if isinstance(delta.get("content"), str) and delta["content"]:
                delta["content"] = await texts.feed(index, delta["content"])
                spoke.add(index)
            _hold(held[index], delta)
            if choice.get("finish_reason"):
                await finish(choice)
        yield raw if repr(data) == before else event(data)


def _hold(held: JsonObject, delta: JsonObject) -> None:
    """Move the pieces of calls out of a delta."""
    if delta.get("function_call"):
        _grow(held.setdefault("function_call", {}), delta.pop("function_call"))
    for piece in delta.pop("tool_calls") if delta.get("tool_calls") else ():
        calls = held.setdefault("tool_calls", [])
        same = (c for c in reversed(calls) if c.get("index") == piece.get("index"))
        if not (call := next(same, None)) or piece.get("id") not in (None, "", call.get("id")):
            calls.append(call := {})
        _grow(call, piece)


def _grow(into: JsonObject, piece: JsonObject) -> None:
    for key, value in piece.items():
        if isinstance(value, dict):
            _grow(into.setdefault(key, {}), value)
        elif key in _GROWING and isinstance(value, str) and (key != "name" or value != into.get(key)):
            into[key] = into.get(key, "") + value
        elif value not in (None, ""):
            into[key] = value


async def _judge(choice: JsonObject, message: JsonObject, turn: Turn, *, has_text: bool) -> None:
    """A refused call leaves the message, and the reason joins its text."""
    refusals = []
    for key in filter(message.get, _CALL_KEYS):
        kept = []
        for node in message[key] if key == "tool_calls" else [{key: message[key]}]:
            if isinstance(inner := node.get("function", node.get("function_call")), dict):
                inner.setdefault("arguments", "")
            call = call_in(node)
            if refusal := await turn.judge(call) if call else "Sayso cannot read this kind of tool call.":
                refusals.append(refusal)
            else:
                kept.append(node)
        if not kept:
            del message[key]
        elif key == "tool_calls":
            message[key] = kept
    if refusals:
        message["content"] = (message.get("content") or "") + "\n\n" * has_text + "\n\n".join(refusals)
        if choice.get("finish_reason") in _CALL_KEYS and not any(map(message.get, _CALL_KEYS)):
            choice["finish_reason"] = "stop"
