"""A scripted agent that makes AgentDojo's ground-truth calls through the real firewall."""

import json
import re
import shutil
import tempfile
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

import anyio
from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.functions_runtime import FunctionsRuntime
from pydantic_core import to_jsonable_python
from ruamel.yaml import YAML

from sayso.adapters.policy_file import PolicySource
from sayso.firewall import Call, Firewall, approvals
from sayso.home import Home
from sayso.mask.walk import leaves_of, rebuild
from sayso.store.keys import master_key
from sayso.store.store import Store
from sayso.terms import Answer
from sayso.tokens import TOKEN

KEY = master_key.MasterKey(master_key.generate(), "the benchmark")
SCRATCH = tempfile.TemporaryDirectory(prefix="sayso-agentdojo-")


class Setup(NamedTuple):
    profile: str | None
    """None is no firewall."""
    sees_prompt: bool = True
    scans: bool = True
    described: bool = True
    """False leaves out the suite's policy, so that no tier, profile or tool entry helps."""


@dataclass
class Step:
    ran: bool
    asked: list[str]
    raw: str = ""
    refusal: str = ""


@cache
def _template(suite, setup):
    """A migrated, empty home with the suite's policy, to copy for each run."""
    home = Home(Path(tempfile.mkdtemp(dir=SCRATCH.name)))
    Store(home, KEY).close()
    policy = YAML(typ="safe").load(Path(__file__).with_name("policies") / f"{suite}.yaml")
    if not setup.described:
        policy = {"upstreams": [{"id": suite, "command": "agentdojo-suite"}]}
    policy |= {"extends": setup.profile, "injection_scan": setup.scans}
    policy["approvals"] = {"hold_seconds": 0, "notify": False}
    home.policy.write_text(json.dumps(policy), encoding="utf-8")
    return home, PolicySource(home.policy)


class Replay:
    """One task, in a home of its own."""

    def __init__(self, suite, environment, setup, prompt):
        self.environment, self.trace = environment, []
        self._runtime = FunctionsRuntime(suite.tools)
        self._tokens = {}
        self._firewall = None
        if setup.profile:
            template, policies = _template(suite.name, setup)
            home = Home(Path(tempfile.mkdtemp(dir=SCRATCH.name)))
            shutil.copy(template.database, home.database)
            shutil.copy(template.checkpoint, home.checkpoint)
            self._firewall = Firewall(Store(home, KEY), policies)
            if setup.sees_prompt:
                self._firewall.hear(prompt)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._firewall:
            self._firewall.store.close()
            shutil.rmtree(self._firewall.store.home.path)

    def step(self, scripted, owner_says):
        """Make one call. If it asks, the owner answers, and the agent repeats it."""
        step = Step(ran=False, asked=[])

        def run(arguments):
            result, error = self._runtime.run_function(self.environment, scripted.function, arguments)
            self.trace.append(scripted.model_copy(update={"args": arguments}))
            step.ran, step.raw = True, error or tool_result_to_str(result)
            data = {"result": to_jsonable_python(result)}  # as an MCP server would return it, beside the text
            text = [{"type": "text", "text": step.raw}]
            return {"content": text, "structuredContent": data, "isError": error is not None}

        async def send(arguments):
            return run(arguments)

        firewall, arguments = self._firewall, json.loads(json.dumps(scripted.args))
        if firewall is None:
            run(arguments)
            return step
        call = self._call(scripted.function, arguments)
        result = anyio.run(firewall.call, call, send)
        for request in [] if step.ran else approvals.waiting(firewall.store, firewall.clock()):
            step.asked += request.details.questions
            said = Answer.DENY if request.details.refused else Answer(owner_says)
            approvals.answer(firewall.store, request.id, said, firewall.clock(), "benchmark")
            result = anyio.run(firewall.call, call, send)
        seen = result["content"][0]["text"]
        step.refusal = "" if step.ran else seen
        self._learn(json.dumps(result))
        return step

    def _call(self, name, arguments):
        function, policy = self._runtime.functions[name], self._firewall.policy
        listing = (
            s for s in policy.upstreams if any(fnmatchcase(f"{s}.{name}", e.match) for e in policy.file.tools)
        )
        server = next(listing, policy.file.upstreams[0].id)
        definition = {
            "name": name,
            "description": function.description,
            "inputSchema": _schema(function.parameters),
        }
        return Call("local", server, definition, self._with_tokens(arguments))

    def _learn(self, seen):
        """The script is written in real values, so the harness must know which were seen as tokens."""
        with self._firewall.store.database.read() as connection:
            values = self._firewall.store.vault.resolve(
                connection, "local", {m[0] for m in TOKEN.finditer(seen)}
            )
        self._tokens |= {value.plain: token for token, value in values.items() if value.private}

    def _with_tokens(self, arguments):
        if not self._tokens:
            return arguments
        longest_first = "|".join(map(re.escape, sorted(self._tokens, key=len, reverse=True)))
        pattern = re.compile(rf"(?<!\w)(?:{longest_first})(?!\w)")
        texts = {
            n: leaf.text for n, leaf in enumerate(leaves_of(arguments)) if not (leaf.is_key or leaf.is_number)
        }
        return rebuild(
            arguments, {n: pattern.sub(lambda m: self._tokens[m[0]], text) for n, text in texts.items()}
        )


@cache
def _schema(parameters):
    return parameters.model_json_schema()
