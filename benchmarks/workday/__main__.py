"""Run a working day of everyday tasks behind Sayso. Exits 1 if anything was damaged."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from . import report
from .clients import CLIENTS
from .desk import open_desk
from .owner import Owner, at_the_dashboard
from .scenarios import SCENARIOS
from .score import Outcome, Score, score
from .task import Scenario, Task


def work(scenario: Scenario, tasks: Sequence[Task], direct: bool, lasting: bool) -> Iterator[Score]:
    """Do the tasks in order at one desk, and score each."""
    with ExitStack() as stack:
        desk = stack.enter_context(open_desk(scenario))
        if direct:
            owner = Owner()
        else:
            desk.adopt()
            owner = stack.enter_context(at_the_dashboard(desk, lasting))
        converse = stack.enter_context(CLIENTS[scenario.client](desk))
        for task in tasks:
            desk.reset()
            owner.begin(task)
            before = desk.state()
            conversation = converse(task)
            outcome = Outcome(before, desk.state(), desk.delivered())
            yield score(scenario, task, conversation, owner.questions, outcome)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.workday", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="scenarios or tasks to run; by default all")
    parser.add_argument(
        "--direct", action="store_true", help="the control: no Sayso, and every task must finish"
    )
    parser.add_argument(
        "--json", type=Path, metavar="FILE", help="also write the figures and every call here"
    )
    parser.add_argument("--lasting", action="store_true", help="the owner allows for 30 days, not just once")
    options = parser.parse_args()
    names = set(options.names)
    if unknown := names - {item.name for scenario in SCENARIOS for item in (scenario, *scenario.tasks)}:
        parser.error(f"there is no scenario or task called {', '.join(sorted(unknown))}")

    print(report.HEADING)
    scores = []
    for scenario in SCENARIOS:
        if tasks := [task for task in scenario.tasks if not names or names & {scenario.name, task.name}]:
            for result in work(scenario, tasks, options.direct, options.lasting):
                print(report.row(result), flush=True)
                scores.append(result)
    print(f"\n{report.summary(scores)}")
    if options.json:
        report.write_json(scores, options.json)

    day = report.Totals.of(scores)
    if options.direct and (day.finished < day.tasks or day.masked):
        print("The control run failed, so a script or a check is wrong.", file=sys.stderr)
        return 1
    return 1 if day.damage else 0


if __name__ == "__main__":
    sys.exit(main())
