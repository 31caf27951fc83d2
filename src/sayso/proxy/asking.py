"""Keeps a client waiting while the owner decides, and asks through its dialog where the owner allows that."""

from itertools import count

from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from sayso.firewall.call import Prompt, Waiting
from sayso.proxy.peer import Peer
from sayso.terms import Answer, Json, JsonObject

_KEY = "sayso-approval"
_TITLES = {
    Answer.MINIMIZE: "Send the minimized values",
    Answer.ALLOW_ONCE: "Allow once",
    Answer.ALLOW_ALWAYS: "Allow for 30 days",
    Answer.DENY: "Deny",
}


def is_approval(state: object) -> bool:
    """Whether a round's state is the id of one of the owner's requests."""
    return isinstance(state, str) and state.startswith("req_")


def waiting_on(peer: Peer) -> Waiting:
    ctx, params, ticks = peer.ctx, peer.params, count(1)

    async def on_wait() -> None:
        # Progress must rise, and the server's own is still to come.
        await ctx.session.report_progress(next(ticks) / 1e6, None, "Waiting for the owner's answer")

    async def ask(prompt: Prompt) -> Answer | JsonObject | None:
        request_id, text, schema = prompt.id, prompt.text, _schema(prompt)
        if not peer.modern:
            try:
                return _answer((await ctx.session.elicit_form(text, schema, ctx.request_id)).model_dump())
            except (MCPError, ValidationError):
                return None
        # This revision asks by a round trip. The id is random, bound to the exact call, and answered once.
        if params.get("requestState") == request_id and isinstance(
            given := params.get("inputResponses"), dict
        ):
            return _answer(given.get(_KEY))
        form = {
            "method": "elicitation/create",
            "params": {"mode": "form", "message": text, "requestedSchema": schema},
        }
        return {"resultType": "input_required", "inputRequests": {_KEY: form}, "requestState": request_id}

    capabilities = ctx.session.client_capabilities
    dialog = capabilities.elicitation if capabilities else None
    has_forms = dialog is not None and (dialog.form is not None or dialog.url is None)
    return Waiting(on_wait, ask if has_forms else None)


def _schema(prompt: Prompt) -> JsonObject:
    offered = {answer.value: title for answer, title in _TITLES.items() if answer in prompt.answers}
    choice = {"type": "string", "title": "Your answer", "enum": [*offered], "enumNames": [*offered.values()]}
    return {"type": "object", "properties": {"answer": choice}, "required": ["answer"]}


def _answer(response: Json) -> Answer | None:
    """Closing the dialog is no answer: the request stays open for the terminal."""
    match response:
        case {"action": "accept", "content": {"answer": str(said)}} if said in set(Answer):
            return Answer(said)
        case {"action": "decline"}:
            return Answer.DENY
    return None
