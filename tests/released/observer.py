"""Gathers today's commands, policy keys, routes, replies and ledger entries, on a release's store.

The tests run it as `python -m tests.released.observer RELEASE FOLDER`, which writes `FOLDER/today.json`.
"""

import json
import sys
from pathlib import Path

from tests.released import command_line
from tests.released.facts import recorded, schema_facts
from tests.released.home import Home
from tests.released.scenario import Scenario


def observe(release, folder):
    held = recorded(release, "held")
    with Home(folder, held["test_master_key"]) as home:
        home.unpack(release)
        found = {"commands": command_line.observe(home), "policy_keys": policy_keys(home)}
        scenario = Scenario(home, held).play()
        found |= {"routes": scenario.routes, "replies": scenario.replies, "entries": scenario.entries}
        return found | {"rows": home.rows()}


def policy_keys(home):
    """`{key path: facts}` for the policy and the consent graph."""
    schemas = {name: home.run(name, "schema").json for name in ("policy", "graph")}
    return {
        subject: facts
        for name, schema in schemas.items()
        for subject, facts in schema_facts(schema, schema, name).items()
    }


if __name__ == "__main__":
    release, folder = map(Path, sys.argv[1:])
    (folder / "today.json").write_text(json.dumps(observe(release, folder), default=sorted), encoding="utf-8")
