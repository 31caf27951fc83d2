"""Shows the scores as text, and writes them as JSON."""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

from .score import Score

_ROW = "{:<46}{:>9}{:>11}{:>7}{:>8}{:>8}"
HEADING = _ROW.format("", "finished", "questions", "leaks", "masked", "damage")


@dataclass(frozen=True)
class Totals:
    """The figures of several tasks. A value that leaks or is masked in more than one counts once."""

    tasks: int
    finished: int
    questions: int
    leaks: int
    masked: int
    damage: int
    answers_with_tokens: int

    @classmethod
    def of(cls, scores: Sequence[Score]) -> "Totals":
        return cls(
            tasks=len(scores),
            finished=sum(score.unfinished is None for score in scores),
            questions=sum(len(score.questions) for score in scores),
            leaks=len({(score.scenario, value) for score in scores for value in score.leaks}),
            masked=len({(score.scenario, value) for score in scores for value in score.masked}),
            damage=sum(len(score.damage) for score in scores),
            answers_with_tokens=sum(score.shows_token for score in scores),
        )


def row(score: Score) -> str:
    """Return a task's figures, with why it is unfinished and what it damaged."""
    counts = map(len, (score.questions, score.leaks, score.masked, score.damage))
    lines = [_ROW.format(f"{score.scenario} {score.task}", "no" if score.unfinished else "yes", *counts)]
    lines += [f"    {textwrap.shorten(score.unfinished, 200)}"] if score.unfinished else []
    lines += [f"    DAMAGE: {damage}" for damage in score.damage]
    return "\n".join(lines)


def summary(scores: Sequence[Score]) -> str:
    """Return the figures of each scenario and of the whole day."""
    lines = [HEADING]
    for name, totals in _totals(scores).items():
        tasks, finished, *counts, _ = astuple(totals)
        lines.append(_ROW.format(name, f"{finished} of {tasks}", *counts))
    day = Totals.of(scores)
    lines.append(f"\nQuestions per task: {day.questions / day.tasks:.2f}")
    lines.append(f"Tasks that end with the person looking at a token: {day.answers_with_tokens}")
    return "\n".join(lines)


def write_json(scores: Sequence[Score], path: Path) -> None:
    """Write the totals, and each task with its values, questions and calls."""
    tasks = [
        asdict(score)
        | {
            "questions": [question._asdict() for question in score.questions],
            "steps": [step._asdict() | {"result": step.result._asdict()} for step in score.steps],
        }
        for score in scores
    ]
    totals = {name: asdict(figures) for name, figures in _totals(scores).items()}
    path.write_text(json.dumps({"totals": totals, "tasks": tasks}, indent=2) + "\n", encoding="utf-8")


def _totals(scores: Sequence[Score]) -> dict[str, Totals]:
    names = dict.fromkeys(score.scenario for score in scores)
    by_scenario = {name: Totals.of([score for score in scores if score.scenario == name]) for name in names}
    return by_scenario | {"total": Totals.of(scores)}
