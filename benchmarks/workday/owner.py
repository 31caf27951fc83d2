"""The simulated owner, who answers Sayso's requests over the HTTP API."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import DEVNULL
from typing import NamedTuple

import httpx

from .desk import SAYSO, Desk
from .loopback import HOST, PATIENCE, free_port, process, wait_for_port
from .task import Task


class Question(NamedTuple):
    """One request that the owner was shown, and their answer."""

    tool: str
    reason: str
    answer: str


class Owner:
    """A person who wants the task done: they allow what it needs, and count how often they are asked."""

    def __init__(self, lasting: bool = False) -> None:
        """With `lasting`, they allow for 30 days what they would otherwise allow once."""
        self._lasting = lasting
        self._task: Task | None = None
        self._questions: dict[str, Question] = {}

    def begin(self, task: Task) -> None:
        self._task, self._questions = task, {}

    @property
    def questions(self) -> list[Question]:
        """The requests since the task began."""
        return list(self._questions.values())

    def watch(self, api: httpx.Client, events: httpx.Response) -> None:
        """Look for waiting requests at each of Sayso's events, until the server ends."""
        with suppress(httpx.TransportError):
            for line in events.iter_lines():
                if line.startswith("data:"):
                    for request in api.get("/v1/approvals").raise_for_status().json()["items"]:
                        self._answer(api, request)

    def _answer(self, api: httpx.Client, request: dict[str, str]) -> None:
        if self._task is None or request["approval_id"] in self._questions:
            return
        addressees = json.loads(request["summary_json"])["addressees"]
        answer = "deny" if self._task.denies in addressees else self._task.consent
        if "allow_once" not in request["answers"]:  # a refusal, which they leave as it is
            answer = "deny"
        elif self._lasting and answer == "allow_once" and "allow_always" in request["answers"]:
            answer = "allow_always"
        # Counted first: once the answer is in, the task can end at any moment.
        self._questions[request["approval_id"]] = Question(
            request["qualified_ref"], request["reason"], answer
        )
        reply = api.post(f"/consent/{request['approval_id']}", json={"decision": answer}).raise_for_status()
        if not reply.json()["ok"]:
            print(f"Sayso did not take the answer {answer}: {reply.text}", file=sys.stderr)


@contextmanager
def at_the_dashboard(desk: Desk, lasting: bool) -> Iterator[Owner]:
    """Run `sayso serve`, with an owner who watches it."""
    owner, port = Owner(lasting), free_port()
    headers = {"Authorization": f"Bearer {desk.run(*SAYSO, 'token').strip()}"}
    command = [*SAYSO, "serve", "--port", str(port), "--no-browser"]
    with (
        httpx.Client(
            base_url=f"http://{HOST}:{port}/api", headers=headers, timeout=PATIENCE, trust_env=False
        ) as api,
        process(command, cwd=desk.home, env=desk.environment, stdout=DEVNULL, stderr=DEVNULL),
    ):
        wait_for_port(port)
        events = api.send(api.build_request("GET", "/events", timeout=None), stream=True).raise_for_status()
        threading.Thread(target=owner.watch, args=(api, events), daemon=True).start()
        yield owner
