"""`sayso doctor --live` calls the assistant's services."""

from collections.abc import Iterator

import anyio

from sayso.owner.doctor.subject import Diagnosis, Status, Subject
from sayso.showcase.assistant import claude, settings
from sayso.upstreams.builtin.server import probe
from sayso.upstreams.builtin.web import TIMEOUT_SECONDS


def services(_: Subject) -> Iterator[Diagnosis]:
    for one in anyio.run(probe, TIMEOUT_SECONDS):
        if one.fault:
            yield Diagnosis.broken(f"live {one.tool}", one.fault)
        else:
            yield Diagnosis(f"live {one.tool}", Status.OK, f"{one.recipient} answered in {one.ms} ms.")


def anthropic(subject: Subject) -> Iterator[Diagnosis]:
    if (key := settings.api_key(subject.store)) is None:
        detail = "there is no Anthropic API key, and Autopilot needs none."
        yield Diagnosis("live claude", Status.SKIPPED, detail)
        return
    model = settings.current(subject.some_store).model
    try:
        anyio.run(claude.check, key, model)
    except claude.ClaudeError as error:
        yield Diagnosis.broken("live claude", str(error))
    else:
        where = "the vault" if key.source == "vault" else settings.KEY_VARIABLE
        yield Diagnosis("live claude", Status.OK, f"the key in {where} works, and {model} is known.")


CHECKS = {"live services": services, "live claude": anthropic}
