import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.errors import InputError
from sayso.owner.adopt.documents import ABSENT, Document

KEYS = st.sampled_from(["a", "b", "c d", "é", "//"])
VALUES = st.recursive(
    st.sampled_from([2, "x", "/* no */", '"', "a # b", True]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=4)


def edited(text, changes, syntax="json"):
    return Document(Path("f"), syntax, text.encode()).edited(changes).content.decode()


@settings(max_examples=400)
@given(OBJECTS, OBJECTS, st.randoms(use_true_random=False))
def test_any_edit_of_any_layout_reads_back_and_keeps_every_comment(old, new, random):
    tokens, text = re.findall(r'"(?:\\.|[^"\\])*"|\w+|\S', json.dumps(old)), ""
    for n, token in enumerate(tokens):
        comma = "," * (token in "]}" and tokens[n - 1] not in "[{" and random.random() < 0.3)
        text += comma + random.choice(["", " ", "\n  ", f" // note{n}.\n", f"/* note{n}. */"]) + token
    result = edited(text, {(key,): new.get(key, ABSENT) for key in old | new})
    assert Document(Path("f"), "json", result.encode()).data == new
    assert sorted(re.findall(r"note\d+", result)) == sorted(re.findall(r"note\d+", text))


@given(OBJECTS, OBJECTS, st.sampled_from([None, 2, "\t"]))
def test_strict_json_stays_strict(old, new, indent):
    changes = {(key,): new.get(key, ABSENT) for key in old | new}
    assert json.loads(edited(json.dumps(old, indent=indent), changes)) == new


def test_an_edit_follows_the_files_indent_line_ends_and_bom():
    text = '\ufeff{\r\n\t"a": 1.50, // why\r\n\t"b": 2\r\n}'
    assert edited(text, {("b",): ABSENT, ("c", "d"): [1]}) == (
        '\ufeff{\r\n\t"a": 1.50, // why\r\n\t"c": {\r\n\t\t"d": [1]\r\n\t}\r\n}'
    )


@pytest.mark.parametrize(("text", "syntax"), [("", "json"), ("// mine\n", "json"), ("# mine", "toml")])
def test_a_file_with_no_settings_can_be_added_to(text, syntax):
    result = edited(text, {("hooks", "stop"): ["x"]}, syntax)
    assert result.startswith(text)
    assert Document(Path("f"), syntax, result.encode()).data == {"hooks": {"stop": ["x"]}}


def test_toml_keeps_the_comments_of_what_is_removed():
    text = '[s.a]\nargs = [\n  "#1", # pinned\n]\n[s.a.env]\nK = "v" # mine\n\n# about b\n[s.b]\nx = 1\n'
    result = edited(text, {("s", "a"): {"args": ["run"]}}, "toml")
    assert re.findall(r"# .*", result) == ["# pinned", "# mine", "# about b"]
    assert result.endswith("# about b\n[s.b]\nx = 1\n")


def test_a_new_toml_key_goes_before_the_comment_on_the_next_table():
    text = "[s.a]\nx = 1\n\n# about b\n[s.b]\nx = 1\n"
    assert edited(text, {("s", "a", "y"): 2}, "toml") == text.replace("1\n\n", "1\ny = 2\n\n")


@pytest.mark.parametrize(
    "text",
    [
        's = {a = {url = "u"}, b = {x = 1}}',
        's.a.url = "u"\ns.b.x = 1',
        '[s]\na = {url = "u"}\nb.x = 1',
        '[s.a]\nurl = "u"\n[other]\ny = 2\n[s.b]\nx = 1\n[s.a.headers]\nh = "v"',
    ],
)
def test_each_way_to_write_a_toml_table_can_be_edited(text):
    new = {"command": "c", "env": {"K": "v"}}
    for changes in ({("s", "a"): new}, {("s", "a"): ABSENT, ("s", "c"): new}):
        data = Document(Path("f"), "toml", edited(text, changes, "toml").encode()).data
        assert data["s"] == {"b": {"x": 1}, [*changes][-1][1]: new}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b'{\n"a": "hunter2" "b": 1}', "f:2:16: this is not valid JSON: expecting a comma"),
        (b'{"a": "hunter2', "unterminated string"),
        (b'{"a": "C:\\Users\\hunter2"}', "escape"),
        (b'{"a": 1, "a": "hunter2"}', "there twice"),
        (b'["hunter2"]', "object of settings"),
        ('{"a": "hunter2"}'.encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_broken_file_is_named_and_not_quoted(content, said):
    with pytest.raises(InputError, match=said) as raised:
        Document(Path("f"), "json", content).at(())
    assert "hunter2" not in str(raised.value)
