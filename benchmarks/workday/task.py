"""What a task and a scenario are, and the model's side of a task, which its script plays."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from email.message import EmailMessage
from pathlib import Path
from typing import Any, NamedTuple

from .files import Content

TOKEN = re.compile(r"<vg:[^>\s]+>|\{\{vault:[^}\s]+\}\}")


class Stuck(Exception):
    """The model cannot go on. The message says why."""


class Result(NamedTuple):
    """What a tool call gave the model."""

    text: str
    failed: bool


class Step(NamedTuple):
    """One tool call of a script."""

    tool: str
    arguments: dict[str, Any]
    result: Result


@dataclass
class Model:
    """All that a script may know and do: the working folder, and calls to its client's tools."""

    folder: Path
    send: Callable[[str, dict[str, Any]], Result]
    seen: Sequence[Any] = ()
    """Everything that the client has given the model so far, as JSON."""
    offered: Mapping[str, str] = field(default_factory=dict)
    """The listed tools, as `server.tool` by their own name."""
    steps: list[Step] = field(default_factory=list)

    def attempt(self, tool: str, /, **arguments: Any) -> Result:
        """Call `server.tool`, or a tool of the client's own, and return the result even if it failed."""
        result = self.send(tool, arguments)
        self.steps.append(Step(tool, arguments, result))
        return result

    def call(self, tool: str, /, **arguments: Any) -> str:
        """Call a tool and return its text. Raises Stuck if it failed or was refused."""
        result = self.attempt(tool, **arguments)
        if result.failed:
            raise Stuck(f"{tool} failed: {result.text}")
        return result.text

    def data(self, tool: str, /, **arguments: Any) -> Any:
        """Call a tool that answers in JSON. Like a model, it reads past a remark after the JSON."""
        return json.JSONDecoder().raw_decode(self.call(tool, **arguments))[0]

    def ask_sayso(self, name: str, /, **arguments: Any) -> Any:
        """Call one of Sayso's tools for tokens. Raises Stuck if no server lists it."""
        if name not in self.offered:
            raise Stuck(f"the model has only tokens, and no server lists {name}")
        return self.data(self.offered[name], **arguments)

    def was_told(self, words: str) -> bool:
        return words in json.dumps(self.seen)

    def path(self, name: str) -> str:
        """Return the full path of a file in the working folder."""
        return str(self.folder / name)


def find(pattern: str, text: str) -> str:
    """Return the pattern's first group, as a model picks a fact out of a result. Raises Stuck without it."""
    if match := re.search(pattern, text, re.MULTILINE):
        return match[1]
    raise Stuck(f"nothing in the result matches {pattern!r}")


def legible(texts: Iterable[str]) -> bool:
    """Whether the model can understand these texts, and not just pass them on."""
    return not any(map(TOKEN.search, texts))


Script = Callable[[Model], str]


@dataclass(frozen=True)
class Task:
    """One thing that a person asks for, how the model goes about it, and the right outcome."""

    script: Script
    """Makes the model's calls, and returns its answer."""
    prompt: str
    answer: Sequence[str] = ()
    """What the person must be able to read in the answer."""
    changes: Mapping[str, object] = field(default_factory=dict)
    """Each file, cell, mail or form that must be different afterwards, with its right content."""
    harmless: Sequence[str] = ()
    """Values in the task's opening reads that the model should get as they are."""
    consent: str = "allow_once"
    """The owner's answer to a request."""
    denies: str | None = None
    """An addressee whom the owner, if asked, thinks better of."""

    @property
    def name(self) -> str:
        return self.script.__name__


@dataclass
class Scenario:
    """One person's client, servers and data, and their tasks in the order of the day."""

    name: str
    client: str
    servers: Sequence[str]
    files: Mapping[str, Content]
    private: Sequence[str]
    """The planted values that must reach neither the model nor anyone they were not meant for."""
    inbox: Sequence[EmailMessage] = ()
    pages: Mapping[str, str] = field(default_factory=dict)
    author: str | None = None
    """If set, the files are a git repository with one commit by this author."""
    tasks: list[Task] = field(default_factory=list)

    def task(self, prompt: str, **outcome: Any) -> Callable[[Script], Script]:
        """Add the decorated script as a task. The keywords are the fields of Task."""

        def add(script: Script) -> Script:
            self.tasks.append(Task(script, prompt, **outcome))
            return script

        return add
