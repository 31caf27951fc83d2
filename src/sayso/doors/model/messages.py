"""Answers in the dialect of Anthropic's Messages API."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress

from sayso.doors.model.request import call_in
from sayso.doors.model.streams import ServerEvent, Texts, event
from sayso.doors.model.turn import Turn
from sayso.errors import InputError
from sayso.terms import JsonObject


async def whole(answer: JsonObject, turn: Turn) -> None:
    blocks = answer.get("content") or []
    for place, block in enumerate(blocks):
        if block.get("type") == "text":
            block["text"] = await turn.reveal(block["text"])
        elif (call := call_in(block)) and (refusal := await turn.judge(call)):
            blocks[place] = {"type": "text", "text": refusal}
    if answer.get("stop_reason") == "tool_use" and not any(map(call_in, blocks)):
        answer["stop_reason"] = "end_turn"


async def streamed(events: AsyncIterator[ServerEvent], turn: Turn) -> AsyncIterator[bytes]:
    texts, calls = Texts(turn), 0
    held: dict[int, tuple[JsonObject, list[str]]] = {}
    async for raw, data in events:
        kind, index, delta = data.get("type"), data.get("index", 0), data.get("delta") or {}
        block = data.get("content_block") or {}
        if kind == "message_start" and data["message"].get("content"):
            await whole(data["message"], turn)
            calls += sum(bool(call_in(each)) for each in data["message"]["content"])
            yield _event(data)
        elif kind == "content_block_start" and call_in(block):
            held[index] = (block, [])
        elif kind == "content_block_delta" and index in held:
            held[index][1].append(delta.get("partial_json", ""))
            yield b": a tool call is being written\n\n"
        elif kind == "content_block_stop" and index in held:
            start, deltas = await _judged(*held.pop(index), turn)
            calls += start["type"] != "text"
            yield _event({"type": "content_block_start", "index": index, "content_block": start})
            yield _event({"type": "content_block_delta", "index": index, "delta": deltas}) + raw
        elif part := next((p for p in (block, delta) if p.get("type") in ("text", "text_delta")), None):
            shown = await texts.feed(index, part["text"])
            same, part["text"] = shown == part["text"], shown
            yield raw if same else _event(data)
        elif kind == "content_block_stop" and (rest := await texts.feed(index, "", last=True)):
            more = {"type": "text_delta", "text": rest}
            yield _event({"type": "content_block_delta", "index": index, "delta": more}) + raw
        elif kind == "message_delta":
            await turn.end()
            ended = delta.get("stop_reason") == "tool_use" and not calls
            yield _event(data | {"delta": delta | {"stop_reason": "end_turn"}}) if ended else raw
        else:
            yield raw


async def _judged(block: JsonObject, pieces: list[str], turn: Turn) -> tuple[JsonObject, JsonObject]:
    """The start of the block that the client gets, and its one delta."""
    block["input"] = "".join(pieces) or block.get("input") or {}
    if (call := call_in(block)) and isinstance(block["input"], str):
        with suppress(InputError):  # the firewall refuses it
            block["input"] = call.arguments()
    if call and (refusal := await turn.judge(call)):
        return {"type": "text", "text": ""}, {"type": "text_delta", "text": refusal}
    text = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
    return block | {"input": {}}, {"type": "input_json_delta", "partial_json": text}


def _event(data: JsonObject) -> bytes:
    return event(data, data["type"])
