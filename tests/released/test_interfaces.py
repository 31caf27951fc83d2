"""All that a release offered is still offered. More may be added."""

import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import rfc8785

import sayso
from tests.released import python_names
from tests.released.facts import RELEASES, losses, recorded
from tests.released.home import HERE, SAYSO


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def today(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("today")
    command = [sys.executable, "-m", "tests.released.observer", release, folder]
    subprocess.run(command, cwd=HERE.parents[1], stdin=subprocess.DEVNULL, check=True)
    return json.loads((folder / "today.json").read_bytes())


def assert_kept(release, name, today):
    lost = losses(recorded(release, name), today)
    assert not lost, "\n".join(lost)


def covers(now, before):
    """Whether an entry has each recorded key, with the recorded value."""
    if isinstance(before, dict) and isinstance(now, dict):
        return all(key in now and covers(now[key], value) for key, value in before.items())
    if isinstance(before, list) and isinstance(now, list):
        return len(now) == len(before) and all(map(covers, now, before))
    return json.dumps(now) == json.dumps(before)


def test_each_python_name_and_parameter_is_kept(release):
    assert_kept(release, "python", python_names.observe())


def test_the_package_runs_as_a_module():
    done = subprocess.run([*SAYSO, "--version"], capture_output=True, encoding="utf-8", check=True)
    assert done.stdout == f"sayso {sayso.__version__}\n"


def test_each_refusal_code_is_still_defined_and_documented(release):
    """The scenario provokes about half of them too, and compares the refusals."""
    source = "".join(path.read_text(encoding="utf-8") for path in Path(sayso.__file__).parent.rglob("*.py"))
    docs = "".join(path.read_text(encoding="utf-8") for path in (HERE.parents[1] / "docs").rglob("*.md"))
    for text, quoted in ((source, r'\b([A-Z_]+) = "\1"'), (docs, r"`([A-Z_]+)`")):
        assert set(recorded(release, "refusal_codes")) - set(re.findall(quoted, text)) == set()


def test_each_command_flag_and_argument_is_kept(release, today):
    assert_kept(release, "commands", today["commands"])


def test_each_policy_key_and_value_is_kept(release, today):
    assert_kept(release, "policy_keys", today["policy_keys"])


def test_each_route_takes_what_it_took(release, today):
    assert_kept(release, "routes", today["routes"])


def test_exit_codes_statuses_refusals_and_json_shapes_are_kept(release, today):
    assert_kept(release, "replies", today["replies"])


def test_each_step_writes_the_ledger_entries_that_it_wrote(release, today):
    """In the same order. An entry may gain keys, and a step may gain entries."""
    lost = []
    for step, bodies in recorded(release, "entries").items():
        written = today["entries"].get(step, [])
        unmatched = map(json.loads, written)
        if missing := next((b for b in bodies if not any(covers(e, json.loads(b)) for e in unmatched)), None):
            lost.append("\n  ".join([f"{step}: no longer writes", missing, "It writes", *written]))
    assert not lost, "\n".join(lost)


def test_new_entries_are_canonical_and_continue_the_chain_of_the_release(release, today):
    *old, _checkpoint = map(json.loads, (release / "export.jsonl").read_bytes().splitlines())
    assert [digest for *_, digest in today["rows"][: len(old)]] == [entry["hash"] for entry in old]
    assert len(today["rows"]) > len(old)
    previous = "0" * 64
    for number, (seq, body, digest) in enumerate(today["rows"], 1):
        entry = json.loads(body)
        assert (seq, entry["seq"], entry["prev_hash"]) == (number, number, previous)
        assert body.encode() == rfc8785.dumps(entry)
        assert digest == (previous := hashlib.sha256(body.encode()).hexdigest())
