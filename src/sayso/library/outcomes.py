"""What a program gets back from the firewall."""

from dataclasses import dataclass, field

from sayso.errors import SaysoError
from sayso.firewall import Attempt
from sayso.terms import Json, JsonObject


@dataclass(frozen=True)
class Result:
    """How a call ended. Private values in it are tokens."""

    ok: bool
    verdict: str
    """`clean`, `allowed`, `minimized`, `consented` or `blocked`."""
    code: str | None
    """The reason code of a refusal."""
    text: str
    """What to tell the model: the tool's text, or the refusal."""
    data: Json
    """The result as plain data; None for a refusal."""
    fields: list[JsonObject]
    """What happened to each private value in the arguments."""

    @classmethod
    def of(cls, attempt: Attempt) -> "Result":
        result, refusal, entry = attempt.result, attempt.refusal, attempt.entry
        texts = [block["text"] for block in result.get("content", ()) if block.get("type") == "text"]
        return cls(
            ok=attempt.ok,
            verdict=entry.get("verdict", "blocked"),
            code=refusal and refusal.code.value,
            text=str(result.get("message", "")) if attempt.failed else "\n".join(texts),
            data=attempt.data,
            fields=entry.get("fields", []),
        )


@dataclass(frozen=True)
class Question:
    """A request for the owner. It holds real values, so never show it to a model."""

    id: str
    tool: str
    text: str = field(repr=False)
    """All of it, ready to print."""
    addressees: list[str] = field(repr=False)
    fields: list[JsonObject] = field(repr=False)
    """Each has `path`, `type`, `exact`, `minimized` and `rule`."""
    reasons: list[str]
    answers: list[str] = field(default_factory=list)
    """The answers that mean something for it."""

    def __str__(self) -> str:
        return self.text


class RefusedError(SaysoError):
    """The firewall refused a call."""

    def __init__(self, result: Result) -> None:
        super().__init__(result.text)
        self.code = result.code


class ToolError(SaysoError):
    """Stands for an exception of a guarded function whose text held a private value."""
