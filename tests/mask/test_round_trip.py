import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.detect import Scanner
from sayso.errors import InputError, TokenError
from sayso.mask.finder import Finder
from sayso.mask.known import KnownValues
from sayso.mask.masking import mask
from sayso.mask.restoring import restore
from sayso.mask.values import Value
from sayso.terms import SavedItem
from sayso.tokens import found_token, id_from

FINDER = Finder(
    Scanner(
        [
            SavedItem("name", "identity.name", "Zoë O'Hara"),
            SavedItem("home", "location.precise", "37.76,-122.41"),
        ]
    ),
    KnownValues([Value("plum-Tree-91", "secret.credential", "SECRET")]),
)
PRIVATE = [
    "ana@example.com",
    "4242424242424242",
    "+1 415 555 0142",
    "plum-Tree-91",
    "Zoë O'Hara",
    "078-05-1120",
]
LOOK_ALIKES = [
    "<vg:EMAIL:0123456789AB>",
    "{{vault:name}}",
    "{{ Vault: name }}",
    "<vg:",
    "vg:EMAIL:0123456789AB",
    "{{vault:",
    "&lt;vg:X:1&gt;",
    "%3Cvg%3A",
    "<",
    ">",
    "{{",
    "}}",
    "vg",
    "vault:",
]
SYNTAX = ['"', "\\", "\\n", "\n", "\r\n", ",", ":", " ", "[", "]", "{", "}", '"card": ', '\\"card\\": ',
          "password=", "name,email\n", "\u200b", "\ud83d", "İ", "\0", "-", ".5"]  # fmt: skip

texts = st.lists(st.sampled_from(PRIVATE + LOOK_ALIKES + SYNTAX) | st.text(max_size=6), max_size=12).map(
    "".join
)
keys = (
    st.sampled_from(["email", "password", "phone", "card", "ssn", "lat", "lon", "data", "mimeType"]) | texts
)
numbers = (
    st.sampled_from([4242424242424242, 4155550142, 37.7601, -122.4101])
    | st.integers()
    | st.floats(allow_nan=False)
)
documents = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=12,
)


def masked(data):
    def token_for(value):
        identity = ascii((value.text, value.type, value.number, value.item, value.unescaped))
        return found_token(value.kind, id_from(hashlib.sha256(identity.encode()).digest()))

    result = mask(data, FINDER, token_for)
    return result.data, {token: value for value, token in result.tokens.items()}


@settings(max_examples=600)
@given(texts | st.text())
def test_any_text_comes_back_byte_for_byte(text):
    assert restore(*masked(text)) == text


@settings(max_examples=400)
@given(documents)
def test_any_json_comes_back_byte_for_byte(data):
    assert json.dumps(restore(*masked(data))) == json.dumps(data)


@settings(max_examples=400)
@given(documents, st.booleans(), st.sampled_from([None, 2]))
def test_json_inside_a_string_still_parses_and_comes_back(data, escaped, indent):
    text = json.dumps(data if isinstance(data, dict | list) else [data], ensure_ascii=escaped, indent=indent)
    hidden, values = masked(text)
    json.loads(hidden)
    assert restore(hidden, values) == text


@given(st.lists(st.sampled_from(PRIVATE + LOOK_ALIKES), max_size=8))
def test_no_private_value_is_left(words):
    hidden, _ = masked(" | ".join(words))
    assert not [value for value in PRIVATE if value in hidden]


def test_a_number_in_json_text_is_quoted_and_comes_back_bare():
    text = json.dumps({"doc": json.dumps({"card": 4242424242424242}), "cards": [4242424242424242]})
    hidden, values = masked(text)
    (token,) = values
    assert json.loads(hidden) == {"doc": json.dumps({"card": token}), "cards": [token]}
    assert restore(hidden, values) == text


def test_a_key_may_end_in_a_backslash():
    record = {"\\": 4242424242424242}
    hidden, values = masked(json.dumps([record, json.dumps(record)]))
    (token,) = values
    assert json.loads(hidden) == [{"\\": token}, json.dumps({"\\": token})]


def test_columns_of_a_structured_table_are_evidence():
    hidden, _ = masked({"columns": [{"name": "id"}, {"name": "last_name"}], "rows": [[7, "Okonkwo"]]})
    assert hidden["rows"][0][0] == 7
    assert hidden["rows"][0][1].startswith("<vg:NAME:")


def test_coordinates_beside_each_other_are_masked_near_a_saved_place_only():
    hidden, _ = masked([{"lat": 37.7601, "lng": -122.4101}, {"lat": 48.85, "lng": 2.35}])
    assert all(value.startswith("<vg:LOCATION:") for value in hidden[0].values())
    assert hidden[1] == {"lat": 48.85, "lng": 2.35}


@pytest.mark.parametrize(
    "damage",
    [lambda t: t[:-1], lambda t: t[1:], lambda t: t[:-3] + ">", str.lower, lambda t: t.replace("<", "&lt;"),
     lambda t: t.replace("vg:", ""), lambda t: t[:-2] + ("0" if t[-2] != "0" else "1") + ">"],
)  # fmt: skip
def test_a_damaged_token_is_reported_and_never_guessed(damage):
    token, values = masked("ana@example.com")
    with pytest.raises(TokenError):
        restore(f"to {damage(token)} today", values)


def test_nesting_past_the_limit_is_refused():
    with pytest.raises(InputError, match="100 levels"):
        masked(json.loads("[" * 150 + "]" * 150))


def test_a_value_ends_with_its_json_string_beside_a_look_alike_too():
    text = json.dumps(["'password={{vault:name}}\\", {"a": None, "b'": None}])
    assert json.loads(masked(text)[0])[1] == {"a": None, "b'": None}
