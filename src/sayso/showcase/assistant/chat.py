"""Answers one message: picks the agent, runs it, and closes the run with a receipt."""

import os
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sayso.app import assemble
from sayso.doors.router import open_router
from sayso.errors import InputError
from sayso.firewall import Firewall, Waiting
from sayso.owner.reports import receipts
from sayso.policy.rules import MODEL
from sayso.showcase.assistant import autopilot, claude
from sayso.showcase.assistant.claude import RECIPIENT
from sayso.showcase.assistant.run import Run, Tell, receipt_view
from sayso.showcase.assistant.settings import OwnToolsOnly, Settings, api_key
from sayso.store import history, ledger
from sayso.store.history import ChatTurn
from sayso.terms import ASSISTANT, JsonObject, Tier
from sayso.threads import in_thread
from sayso.upstreams.builtin.server import TOOLS
from sayso.upstreams.builtin.tool import Simulation, simulating

LONGEST_MESSAGE = 4000


def new_run_id() -> str:
    return f"run_{os.urandom(8).hex()}"


def check_message(message: str) -> str:
    # It is refused and not cut, since half of a private value would not be recognised.
    if not 0 < len(message.strip()) <= LONGEST_MESSAGE:
        raise InputError(f"A message has 1 to {LONGEST_MESSAGE} characters.")
    return message.strip().encode(errors="replace").decode()


def ignore_event(kind: str, /, **keys: object) -> None:
    pass


@asynccontextmanager
async def open_run(
    owners: Firewall,
    run_id: str,
    simulation: Simulation,
    tell: Tell,
    door: Waiting | None,
    approvals: JsonObject | None = None,
    **sections: object,
) -> AsyncIterator[Run]:
    firewall = assemble(
        owners.store, OwnToolsOnly(owners.policies, approvals, **sections), owners.clock
    ).firewall
    with simulating(simulation):
        async with open_router(firewall) as router:
            yield Run(run_id, router, tell, door, simulation)


async def reply(
    firewall: Firewall,
    message: str,
    settings: Settings,
    *,
    run_id: str | None = None,
    tell: Tell = ignore_event,
    door: Waiting | None = None,
    patience: float | None = None,
) -> ChatTurn:
    """Answer a message. `patience` replaces the policy's time for which a request waits for the owner."""
    store, message, started = firewall.store, check_message(message), firewall.clock()
    waits = {"hold_seconds": patience + 1, "expire_seconds": patience} if patience else {}
    simulation = Simulation(poisoned_review=settings.poison_partners)
    async with open_run(firewall, run_id or new_run_id(), simulation, tell, door, waits) as run:
        key = await in_thread(api_key, store)
        uses_claude = settings.agent_mode == "claude" or (settings.agent_mode == "auto" and key)
        agent = "compromised" if settings.compromised_agent else "claude" if uses_claude else "autopilot"
        shown = await in_thread(run.reader.discreet, message)
        tell("run.start", runId=run.id, prompt=shown, agent=agent)
        first = await in_thread(_begin, run, message)
        if agent != "claude":
            answer = await autopilot.answer(run, message, obeys=settings.compromised_agent)
        else:
            try:
                answer = await claude.answer(run, message, settings, key)
            except claude.ClaudeError as error:
                agent, answer = "autopilot", await _take_over(run, message, str(error))

        def close() -> ChatTurn:
            own = receipts.run_receipt(store, first, None, ASSISTANT, run.id, run.firewall.policy)
            receipt = receipt_view(own, run.id, run.firewall.redact(message)) | {"agent": agent}
            texts = (shown, run.reader.discreet(answer), footer(run, own))
            history.add(store, turn := ChatTurn(run.id, *texts, receipt, started, firewall.clock()))
            return turn

        turn = await in_thread(close)
    tell("agent.message", runId=turn.run, text=turn.text)
    tell("run.end", runId=turn.run, receipt=turn.receipt)
    return turn


def _begin(run: Run, message: str) -> int:
    """Tell the firewall the owner's message. Returns the earliest number of the run's first ledger entry."""
    with run.firewall.store.database.read() as connection:
        first = ledger.last_seq(connection) + 1
    run.firewall.hear(message, agent=ASSISTANT, conversation=run.id)
    return first


async def _take_over(run: Run, message: str, cause: str) -> str:
    lines = [f"{cause} Autopilot took over."]
    run.tell("agent.step", runId=run.id, text=lines[0])
    # Of several calls to one tool, the last that went through speaks for it.
    final = sorted((done for done in run.done if done.is_final), key=lambda done: done.data is not None)
    run.settled = {done.tool: done for done in final}
    if run.settled:
        titles = ", ".join(TOOLS[tool].title for tool in run.settled)
        lines.append(f"Claude had got as far as this, which was not repeated: {titles}.")
    return "\n".join([*lines, "", await autopilot.answer(run, message)])


def footer(run: Run, receipt: JsonObject) -> str:
    """Write what every answer ends with: the limits of its data, and a receipt."""
    used = (TOOLS[done.tool] for done in run.done if done.data is not None)
    limits = dict.fromkeys(
        f"- {tool.source} is simulated: nothing real happened."
        if tool.simulated
        else f"- {tool.title}: {tool.limits}"
        for tool in used
        if tool.simulated or tool.limits
    )
    return "\n".join([*(["Data limits:", *limits, ""] if limits else []), "Receipt:", *_receipt(receipt)])


def _receipt(receipt: JsonObject) -> list[str]:
    got: dict[str, list[str]] = defaultdict(list)
    kept: dict[str, list[str]] = defaultdict(list)
    for line in receipt["shared"]:
        got[line["recipient"]].append(f"{line['label']}, {line['form']}")
    for line in receipt["withheld"]:
        kept[line["recipient"]].append(line["label"])
    lines, had_model = [], any(party["recipient"] == RECIPIENT for party in receipt["recipients"])
    for party in receipt["recipients"]:
        who = party["recipient"]
        # Results are masked for a model even where none is running, which is no news.
        if party["tier"] == Tier.SELF or (who == MODEL.id and not (got[who] and had_model)):
            continue
        name = f"{party['name']}{' (simulated)' * party['simulated']}"
        blocked = f" Calls blocked: {party['blocked']}." if party["blocked"] else ""
        lines.append(f"- {name} got {'; '.join(dict.fromkeys(got[who])) or 'nothing private'}.{blocked}")
        if kept[who]:
            lines.append(f"  Kept from it: {'; '.join(dict.fromkeys(kept[who]))}.")
    if not lines:
        lines.append("- Nothing left this device.")
    if passages := receipt["threats"]:
        lines.append(f"- Suspected injections taken out of results: {len(passages)}.")
    span = f"{receipt['ledger_from']} to {receipt['ledger_to']}"
    return [*lines, f"- Ledger entries {span}, ending in hash {receipt['head'][:16]}."]
