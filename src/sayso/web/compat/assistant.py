"""The assistant's routes: chat, its settings, the red team and the health of the public services."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import Field
from starlette.exceptions import HTTPException

from sayso.doors.http.context import Body
from sayso.errors import InputError
from sayso.firewall import Firewall
from sayso.firewall.call import refusal_for
from sayso.records import milliseconds
from sayso.showcase.assistant import persona, settings
from sayso.terms import JsonObject, SavedItem, stated
from sayso.threads import in_thread
from sayso.web.context import Here, WebContext, worst_probes

# The agents and their tools are imported by the routes that use them, so a server starts without them.
router = APIRouter(prefix="/api", tags=["assistant"])
_MOST_RUNS = 8


class Message(Body):
    """A message to the assistant."""

    message: str
    """Up to 4000 characters."""


class NewSettings(Body):
    """The assistant's settings to change."""

    agent_mode: settings.Mode | None = None
    model: settings.Model | None = None
    effort: settings.Effort | None = None
    compromised_agent: bool | None = None
    poison_partners: bool | None = None
    consent_timeout_sec: settings.Patience | None = None
    api_key: str | None = Field(default=None, pattern=r"^\s*[!-~]{0,500}\s*$")
    """It goes into the vault. An empty one removes the saved key."""


@router.post("/chat")
async def start_run(body: Message, here: Here) -> JsonObject:
    """Start a run, and return at once. Its events follow in the feed, from `run.start` to `run.end`."""
    from sayso.showcase.assistant import chat

    message, run_id = chat.check_message(body.message), chat.new_run_id()
    if len(here.runs) >= _MOST_RUNS:
        raise HTTPException(429, f"{_MOST_RUNS} runs are going on. Answer their questions, or wait for one.")
    here.runs.add(run_id)
    here.tasks.start_soon(_run, here, message, run_id)
    return {"runId": run_id}


@router.post("/chat/clear")
def clear_chat(here: Here) -> JsonObject:
    """Clear the chat, for Claude too. The ledger keeps its entries."""
    here.owner.chat.clear()
    here.feed.publish("state.changed", scope="chat")
    return {"ok": True}


@router.get("/chat/scenarios")
def list_scenarios() -> list[JsonObject]:
    """Nine messages to start with."""
    from sayso.showcase.assistant.autopilot import SCENARIOS

    return [{"id": name, "prompt": prompt} for name, prompt in SCENARIOS.items()]


@router.put("/settings")
def change_settings(body: NewSettings, here: Here) -> JsonObject:
    """Changes the keys that are given, and returns them all. The API key is never returned."""
    if changes := body.model_dump(exclude_none=True, exclude={"api_key"}):
        settings.change(here.firewall, changes)
    if key := (body.api_key or "").strip():
        here.owner.vault.save(SavedItem(settings.KEY_ITEM, "secret.credential", key))
    elif body.api_key is not None:
        with suppress(InputError):  # there was none
            here.owner.vault.remove(settings.KEY_ITEM)
    here.feed.publish("state.changed", scope="settings")
    return _settings(here.firewall)


@router.get("/redteam")
def list_attacks() -> list[JsonObject]:
    from sayso.showcase.assistant import redteam

    return redteam.listing()


@router.post("/redteam/{id}")
async def play_attack(name: Annotated[str, Path(alias="id")], here: Here) -> JsonObject:
    """Play an attack under this server's policy, on a fictional person in a throw-away home."""
    from sayso.showcase.assistant import redteam

    return await redteam.play(name, here.firewall.policies)


@router.get("/health/apis")
async def probe_services() -> JsonObject:
    """Calls each public service with a fixed question. `status` is 0 where no reply came."""
    return {
        one.recipient: {"id": one.recipient, "ok": not one.fault, "ms": one.ms, "status": one.status}
        | stated(error=one.fault)
        for one in await worst_probes()
    }


def state(here: WebContext, receipts: list[JsonObject]) -> JsonObject:
    """The assistant's part of `GET /api/state`. A run's receipt gains its prompt and agent."""
    turns = here.owner.chat.turns()
    own = {turn.run: turn.receipt for turn in turns}
    return {
        "chat": [
            {"role": role, "text": text, "runId": turn.run, "ts": milliseconds(at)}
            for turn in turns
            for role, text, at in (
                ("user", turn.message, turn.started_at),
                ("agent", turn.text, turn.ended_at),
            )
        ],
        "receipts": [own.get(receipt["runId"], receipt) for receipt in receipts],
        "settings": _settings(here.firewall),
        "demo": persona.is_demo(here.owner.home),
    }


def _settings(firewall: Firewall) -> JsonObject:
    source = settings.key_source(firewall)
    shown = settings.current(firewall.store).model_dump(by_alias=True)
    return {**shown, "hasApiKey": source is not None, **stated(keySource=source)}


async def _run(here: WebContext, message: str, run_id: str) -> None:
    from sayso.showcase.assistant import chat

    try:
        chosen = await in_thread(settings.current, here.firewall.store)
        patience = chosen.consent_timeout_sec
        await chat.reply(
            here.firewall, message, chosen, run_id=run_id, tell=here.feed.publish, patience=patience
        )
    except Exception as error:  # nobody awaits this task, and its error would end the server
        here.feed.publish("agent.message", runId=run_id, text=refusal_for(error, "The run stopped").cause)
        here.feed.publish("run.end", runId=run_id, receipt=None)
    finally:
        here.runs.discard(run_id)
