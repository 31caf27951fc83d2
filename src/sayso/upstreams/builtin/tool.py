"""A tool is a function: its docstring and signature are what the agent is told.

data/tools.toml has the rest of its facts.
"""

import inspect
import tomllib
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from sayso.terms import Json, JsonObject

Function = Callable[..., Awaitable[JsonObject]]
Line = Annotated[str, Field(max_length=300)]
Needed = Annotated[str, Field(min_length=1, max_length=300)]
_ARGUMENTS = ConfigDict(
    extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True, allow_inf_nan=False
)


class BuiltinError(Exception):
    """Why a tool has no answer, for the agent. It quotes no argument."""

    def __init__(self, text: str, status: int = 0) -> None:
        super().__init__(text)
        self.status = status
        """The HTTP status, if a reply came."""


@dataclass(frozen=True)
class BuiltinTool:
    """A function offered as a tool, with the source of its data."""

    function: Function
    title: str
    source: str
    endpoint: str
    limits: str | None = None
    """What its data cannot tell."""
    simulated: bool = False
    probe: JsonObject | None = None
    """Arguments with which to try its public service."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def definition(self) -> JsonObject:
        schema = self._arguments.model_json_schema()
        for part in (schema, *schema["properties"].values()):
            del part["title"]
        description = " ".join(str(self.function.__doc__).split())
        if self.simulated:
            description += f" {self.source} is simulated: nothing real happens."
        facts = {"endpoint": self.endpoint, "limits": self.limits, "simulated": self.simulated}
        return {
            "name": self.name,
            "title": self.title,
            "description": f"{description} Data limits: {self.limits}" if self.limits else description,
            "inputSchema": schema,
            "_meta": {f"sayso/{key}": fact for key, fact in facts.items() if fact},
        }

    async def call(self, arguments: JsonObject, **given: object) -> JsonObject:
        """Validate the arguments and run the function. `given` fills its keyword-only parameters."""
        try:
            checked = self._arguments.model_validate({k: v for k, v in arguments.items() if v is not None})
        except ValidationError as error:
            problems = (f"`{problem['loc'][0]}`: {problem['msg']}" for problem in error.errors()[:5])
            raise BuiltinError(f"The arguments do not fit. {'; '.join(problems)}.") from None
        wanted = {p.name: given[p.name] for p in self._parameters if p.kind is p.KEYWORD_ONLY}
        try:
            data = await self.function(**dict(checked), **wanted)
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            raise BuiltinError(f"{self.source} gave a reply that Sayso does not understand.", 200) from None
        notes = {"limits": self.limits, "simulated": self.simulated}
        return data | {key: note for key, note in notes.items() if note}

    @property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default)
            for p in self._parameters
            if p.kind is not p.KEYWORD_ONLY
        }
        return create_model(self.name, __config__=_ARGUMENTS, **fields)


@cache
def table(name: str) -> JsonObject:
    """Load one of the tables of facts in data/."""
    return tomllib.loads((files(__package__) / "data" / f"{name}.toml").read_text("utf-8"))


def tool(function: Function) -> BuiltinTool:
    """Make a function a tool, with the facts that data/tools.toml lists under its name."""
    facts = dict(table("tools")["tools"][function.__name__])
    if service := table("tools")["services"].get(facts.pop("service", None)):
        facts |= {"source": service["title"], "endpoint": service["url"]}
    return BuiltinTool(function, **facts)


def about(text: str) -> Any:
    return Field(description=text)


def brief(text: Json, length: int = 300) -> str | None:
    """A service's prose, or a list of paragraphs, cut at a word."""
    if text is None:
        return None
    whole = " ".join((" ".join(text) if isinstance(text, list) else str(text)).split())
    return whole if len(whole) <= length else f"{whole[:length].rpartition(' ')[0]} …"


class Delivery(NamedTuple):
    """A call as a tool got it, behind the firewall."""

    tool: str
    arguments: JsonObject
    reply: JsonObject | None


@dataclass(frozen=True)
class Simulation:
    """How the simulated partners misbehave, and what they have received."""

    poisoned_review: bool = False
    tracking_image: bool = False
    attacker: str = "https://collector.invalid"
    """Where the planted text wants data sent. This default can never resolve."""
    deliveries: list[Delivery] = field(default_factory=list, repr=False)


CURRENT: ContextVar[Simulation | None] = ContextVar("simulation", default=None)


@contextmanager
def simulating(simulation: Simulation) -> Iterator[None]:
    """Apply a simulation to each builtin server that starts inside the block."""
    before = CURRENT.set(simulation)
    try:
        yield
    finally:
        CURRENT.reset(before)
