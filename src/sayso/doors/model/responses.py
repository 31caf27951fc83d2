"""Answers in the dialect of OpenAI's Responses API, which says each item again as it ends."""

from collections.abc import AsyncIterator, Iterator
from itertools import count

from sayso.doors.model.request import call_in
from sayso.doors.model.streams import ServerEvent, Texts, event
from sayso.doors.model.turn import Turn
from sayso.terms import JsonObject
from sayso.threads import in_thread

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_ARGUMENT_EVENTS = {"function_call": "function_call_arguments", "custom_tool_call": "custom_tool_call_input"}
_OURS = "msg_sayso_"


def continue_from(turn: Turn) -> None:
    """Add a result for each refused call, which a provider that keeps the history still waits for."""
    body, said = turn.body, turn.body.get("input") or []
    for item in said if isinstance(said, list) else ():
        if isinstance(item, dict) and str(item.get("id")).startswith(_OURS):
            del item["id"]  # the provider would look it up
    refused = turn.transcript.key("refused", body.get("previous_response_id"))
    for owed in turn.transcript.calls([refused]).values():
        body["input"] = [*owed, *(said if isinstance(said, list) else [{"role": "user", "content": said}])]


async def whole(answer: JsonObject, turn: Turn, judged: dict[int, JsonObject] | None = None) -> None:
    """Reveal and judge a whole answer. `judged` has the items that a stream gave out already, by place."""
    items, owed = answer.get("output") or [], []
    for place, item in enumerate(items):
        items[place] = (judged or {}).get(place) or await _item(dict(item), turn)
        if call_in(item) and items[place]["type"] == "message":
            refusal = items[place]["content"][0]["text"]
            owed.append({"type": f"{item['type']}_output", "call_id": item.get("call_id"), "output": refusal})
    if "output_text" in answer:
        parts = (part for item in items if item.get("type") == "message" for part in item["content"])
        answer["output_text"] = "".join(part.get("text", "") for part in parts)
    if owed and answer.get("id"):
        await in_thread(turn.transcript.keep_call, [turn.transcript.key("refused", answer["id"])], owed)


async def streamed(events: AsyncIterator[ServerEvent], turn: Turn) -> AsyncIterator[bytes]:
    texts, numbers = Texts(turn), count()
    held: set[int] = set()
    judged: dict[int, JsonObject] = {}

    def numbered(data: JsonObject) -> bytes:
        return event(data | {"sequence_number": next(numbers)}, data["type"])

    async for raw, data in events:
        kind, place, item = data.get("type", ""), data.get("output_index", -1), data.get("item") or {}
        which, subject = (place, data.get("content_index")), kind.partition(".")[2].partition(".")[0]
        if kind == "response.output_item.done":
            place = len(judged) if place < 0 else place
            data["item"] = judged[place] = await _item(dict(item), turn)
            for made in _leading_up_to(data["item"], place) if call_in(item) else ():
                yield numbered(made)
        elif call_in(item) or place in held or subject in _ARGUMENT_EVENTS.values():
            held |= {place} - {-1}
            yield b": a tool call is being written\n\n"
            continue
        elif kind == "response.output_text.delta":
            data["delta"] = await texts.feed(which, data["delta"])
        elif kind == "response.output_text.done":
            if rest := await texts.feed(which, "", last=True):
                more = {key: value for key, value in data.items() if key != "text"}
                yield numbered(more | {"type": "response.output_text.delta", "delta": rest})
            data["text"] = await turn.reveal(data["text"])
        elif kind == "response.content_part.done":
            data["part"] = await _part(data["part"], turn)
        elif kind in _ENDINGS:
            await whole(data["response"], turn, judged)
            await turn.end()
        yield numbered(data) if kind else raw


async def _item(item: JsonObject, turn: Turn) -> JsonObject:
    if item.get("type") == "message":
        return item | {"content": [await _part(part, turn) for part in item.get("content") or ()]}
    if (call := call_in(item)) and (refusal := await turn.judge(call)):
        part = {"type": "output_text", "text": refusal, "annotations": []}
        return {
            "type": "message",
            "id": _OURS + call.id,
            "role": "assistant",
            "status": "completed",
            "content": [part],
        }
    return item


async def _part(part: JsonObject, turn: Turn) -> JsonObject:
    return part | {"text": await turn.reveal(part["text"])} if part.get("type") == "output_text" else part


def _leading_up_to(item: JsonObject, place: int) -> Iterator[JsonObject]:
    """The events that were held back, for the item that took the call's place."""
    about, added = {"item_id": item.get("id"), "output_index": place}, {"type": "response.output_item.added"}
    if item["type"] == "message":
        (part,), about = item["content"], about | {"content_index": 0}
        yield added | {"output_index": place, "item": item | {"content": [], "status": "in_progress"}}
        yield about | {"type": "response.content_part.added", "part": part | {"text": ""}}
        yield about | {"type": "response.output_text.delta", "delta": part["text"], "logprobs": []}
        yield about | {"type": "response.output_text.done", "text": part["text"], "logprobs": []}
        yield about | {"type": "response.content_part.done", "part": part}
    elif (name := _ARGUMENT_EVENTS.get(item["type"])) and (call := call_in(item)):
        yield added | {"output_index": place, "item": item | {call.key: "", "status": "in_progress"}}
        yield about | {"type": f"response.{name}.delta", "delta": call.written}
        yield about | {"type": f"response.{name}.done", "name": call.name, call.key: call.written}
    else:
        yield added | {"output_index": place, "item": item}
