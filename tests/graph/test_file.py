"""Loading a graph, and changing its text."""

import json
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from sayso.adapters.graph_file import load_graphs
from sayso.adapters.jsonc import places_in, with_value, without_item
from sayso.errors import InputError
from sayso.graph.edits import starter
from sayso.policy.graph.model import json_schema

COMMENTED = {
    "$schema": "graph.schema.json",
    "_note": 1,
    "metadata": {"_note": [], "created": "2026-01-01", "last_reviewed": "2026-01-01"},
    "domains": {"_note": "x", "mail": {"_note": {}, "blocked": ["delete"], "control_mappings": ["AC-6"]}},
}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a"\\{}[],: é\n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a"]'), inner, max_size=3),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1:1: this is not valid JSON: expecting value. The file is empty"),
        ('{\r\n  "domains": }', "2:14: this is not valid JSON"),
        ("[]", "1:1: a graph must be an object"),
        ("[" * 5000, "1:1: it nests too deeply"),
        ('\ufeff{"domain": {}}', "1:2: unknown key `domain`. Did you mean `domains`?"),
        ('{"domains": {"a": {\n "bloked": []}}}', "2:2: unknown key `bloked`. Did you mean `blocked`?"),
        (
            '{"boundary": {"alowed_tenants": []}}',
            "1:15: unknown key `alowed_tenants`. Did you mean `allowed_t",
        ),
        ('{"domains": {"a": {"blocked": "rm"}}}', "1:20: `blocked` must be a list"),
        ('{"domains": {"a": {"blocked": ["x", 1]}}}', "1:37: each item of `blocked` must be text"),
        ('{"domains": {"a": {"blocked": ["x"], "blocked": []}}}', "1:38: the key `blocked` is here twice"),
        ('{"domains": {"a": {"blocked": ["x"], "autonomous": ["x"]}}}', "1:14: `x` is in both"),
        ('{"consent_decay": {"review_interval_days": 0}}', "1:20: `review_interval_days`: input should be"),
        ('{"delegation": {"trusted_agents": [{"agent_id": "a"}]}}', "1:36: the key `graph_path` is missing"),
        ('{"\\ud800": 1}', "1:1: a graph"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_a_fault_is_given_with_its_line_and_column(write, text, message):
    with pytest.raises(InputError) as caught:
        load_graphs(write(text))
    assert f"graph.json:{message}" in str(caught.value)


def test_a_file_that_is_no_graph_says_what_to_do(tmp_path):
    (tmp_path / "wide.json").write_text("{}", encoding="utf-16")
    (tmp_path / "huge.json").write_bytes(b" " * 1_000_001)
    for name, advice in [("wide.json", "as UTF-8"), ("huge.json", "over 1 MB"), ("none.json", "graph init")]:
        with pytest.raises(InputError, match=advice):
            load_graphs(tmp_path / name)


def test_comments_a_bom_and_crlf_change_nothing(write):
    clean = load_graphs(write(COMMENTED))[0]
    assert list(clean.root.domains) == ["mail"]
    assert load_graphs(write("\ufeff" + json.dumps(COMMENTED, indent=1).replace("\n", "\r\n")))[0] == clean


def test_a_delegates_graph_is_found_from_the_file_or_its_projects_root(write):
    names = {"near": "near.json", "rooted": "examples/rooted.json", "lost": "elsewhere/near.json"}
    agents = [{"agent_id": name, "graph_path": path} for name, path in names.items()]
    root = write({"delegation": {"trusted_agents": agents}}, "examples/root.json")
    near, rooted = write({}, "examples/near.json"), write({}, "examples/rooted.json")
    graphs, paths = load_graphs(root)
    assert [chain[-1].graph is not None for chain in graphs.chains] == [True, True, False]
    assert {root, near, rooted, root.parent / "elsewhere/near.json"} <= set(paths)
    write("{", "examples/near.json")
    with pytest.raises(InputError, match=r"near\.json:1:2"):
        load_graphs(root)


def test_the_shipped_schema_is_current_and_fits_what_people_write():
    schema = json.loads((files("sayso.policy") / "data" / "graph.schema.json").read_text("utf-8"))
    assert schema == json_schema(), "run: sayso graph schema > src/sayso/policy/data/graph.schema.json"
    validator = Draft202012Validator(schema)
    assert validator.is_valid(COMMENTED) and validator.is_valid(json.loads(starter()))
    assert not validator.is_valid({"domains": {"mail": {"bloked": []}}})


@given(VALUES, st.sampled_from([None, 2]))
def test_each_place_holds_its_value(data, indent):
    text = json.dumps(data, indent=indent)
    for place in places_in(text):
        value = data
        for part in place.path:
            value = value[part]
        assert json.loads(text[place.start : place.end]) == value


@given(st.lists(VALUES, min_size=1, max_size=3), VALUES, st.sampled_from([None, 2]), st.integers(0, 2))
def test_an_edit_changes_only_its_own_value(items, new, indent, index):
    text, index = json.dumps({"a": items, "b": {}}, indent=indent), index % len(items)
    assert json.loads(with_value(text, ("a", len(items)), new)) == {"a": [*items, new], "b": {}}
    assert json.loads(with_value(text, ("b", "c", 0), new)) == {"a": items, "b": {"c": [new]}}
    assert json.loads(without_item(text, ("a",), index))["a"] == items[:index] + items[index + 1 :]
