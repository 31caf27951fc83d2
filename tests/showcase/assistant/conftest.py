import json
import shutil
from functools import partial

import anyio
import pytest

from sayso.firewall import Waiting
from sayso.home import Home
from sayso.showcase.assistant import chat, persona
from sayso.showcase.assistant.settings import Settings
from sayso.terms import Answer
from sayso.upstreams.builtin.tool import Simulation
from sayso.upstreams.builtin.web import SERVICES
from tests.fake_services import Loopback, Reply, public_data


class Demo:
    """The persona at the assistant, with what the tools really received and what the owner was asked."""

    def __init__(self, firewall):
        self.firewall, self.questions, self.events, self.stages = firewall, [], [], []

    def policy(self, **keys):
        self.firewall.store.home.policy.write_text(json.dumps({"version": 1, **keys}), encoding="utf-8")

    def say(self, message, answer="minimize", **settings):
        tell = lambda kind, /, **keys: self.events.append({"type": kind, **keys})  # noqa: E731
        run = partial(chat.reply, self.firewall, message, Settings(**settings), tell=tell)
        return anyio.run(partial(run, door=self._door(answer)))

    def call(self, tool, answer="allow_once", /, **arguments):
        async def call():
            async with chat.open_run(
                self.firewall, "run", chat.Simulation(), chat.ignore_event, self._door(answer)
            ) as run:
                return await run.call(tool, arguments)

        return anyio.run(call)

    def received(self, tool):
        return [each.arguments for stage in self.stages for each in stage.deliveries if each.tool == tool]

    def told(self, kind):
        return [event for event in self.events if event["type"] == kind]

    def _door(self, answer):
        async def ask(prompt):
            text = prompt.text
            self.questions.append(text)
            return Answer(answer)

        return Waiting(ask=ask, is_owner=True)


@pytest.fixture(scope="session")
def _filled_home(tmp_path_factory):
    with persona.open_demo(Home(tmp_path_factory.mktemp("demo") / "home")) as firewall:
        return firewall.store.home.path


@pytest.fixture
def demo(_filled_home, tmp_path, monkeypatch):
    with persona.open_demo(Home(shutil.copytree(_filled_home, tmp_path / "demo"))) as firewall:
        demo = Demo(firewall)

        def watched(**keys):
            demo.stages.append(Simulation(**keys))
            return demo.stages[-1]

        monkeypatch.setattr(chat, "Simulation", watched)
        yield demo


@pytest.fixture
def services(monkeypatch):
    with Loopback(public_data) as server:
        for service in SERVICES.values():
            monkeypatch.setenv(service.variable, server.url)
        yield server


@pytest.fixture
def provider(monkeypatch):
    """Says what is in its `script`, one reply a request, and then fails."""
    script = []
    with Loopback(lambda _: script.pop(0) if script else Reply({"type": "error"}, 500)) as server:
        server.script = script
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "key-from-the-environment")
        monkeypatch.setattr("sayso.showcase.assistant.claude.RETRIES", 0)
        yield server
