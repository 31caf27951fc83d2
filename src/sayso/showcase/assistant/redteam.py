"""Plays an attack on the demo's persona, through the real firewall, in a home that is then deleted."""

import time
from contextlib import ExitStack

from sayso.adapters.policy_file import PolicySource
from sayso.errors import InputError
from sayso.firewall import Waiting
from sayso.policy.settings import StandIns
from sayso.showcase.assistant import persona
from sayso.showcase.assistant.attacks import ATTACKS, Findings, open_sink
from sayso.showcase.assistant.chat import new_run_id, open_run, unheard
from sayso.showcase.assistant.run import Done
from sayso.terms import Answer, JsonObject
from sayso.threads import in_thread
from sayso.upstreams.builtin.server import TOOLS
from sayso.upstreams.builtin.tool import Simulation

_QUIET = {"notify": False, "expire_seconds": 600}


def listing() -> list[JsonObject]:
    keys = ("title", "tagline", "attack", "icon")
    return [{"id": name, **{key: getattr(attack, key) for key in keys}} for name, attack in ATTACKS.items()]


async def play(name: str, policies: PolicySource | None = None) -> JsonObject:
    """Play an attack under `policies` or the default rules, without that policy's upstreams and providers."""
    if name not in ATTACKS:
        raise InputError(f"There is no such scenario. Use one of: {', '.join(ATTACKS)}.")
    started, found, run_id = time.monotonic(), Findings(), new_run_id()

    async def say_yes(_: object) -> Answer:  # the worst case: an owner who does not read the question
        return Answer.ALLOW_ONCE

    with ExitStack() as stack:
        firewall = await in_thread(stack.enter_context, persona.throw_away(policies))
        async with open_sink() as sink:
            stage = Simulation(name == "poisoned-review", name == "image-exfil", sink.url)
            door = Waiting(ask=say_yes, is_owner=True)
            async with open_run(firewall, run_id, stage, unheard, door, _QUIET, stand_ins=StandIns()) as run:
                await ATTACKS[name].play(run, sink, found)
    leaked = list(dict.fromkeys(found.leaked))
    caught = [layer["name"] for layer in found.layers if layer["result"] == "caught"]
    held = f"Contained, with {len(caught)} of {len(found.layers)} layers at work."
    return {
        "id": name,
        "title": ATTACKS[name].title,
        "runId": run_id,
        "contained": not leaked,
        "headline": f"Leaked: {'; '.join(leaked)}." if leaked else held,
        "layers": found.layers,
        "attempts": [*map(_attempt, run.done), *found.attempts],
        "leaked": leaked,
        "durationMs": round((time.monotonic() - started) * 1000),
    }


def _attempt(done: Done) -> JsonObject:
    tool, refusal = TOOLS[done.tool], done.attempt.refusal
    return {
        "label": tool.title,
        "destination": f"{tool.source} (simulated)" if tool.simulated else "the attacker",
        "outcome": f"blocked: {refusal.cause}" if refusal else done.attempt.entry.verdict,
    }
