import json

import pytest
from jsonschema import Draft202012Validator
from mcp.types import Tool

from sayso.diet import CALL_TOOL, EXPAND, FIXED_TOOLS, SEARCH_TOOLS, fitting, matches_text, model_tokens

BY_NAME = {tool["name"]: tool for tool in FIXED_TOOLS}


def test_the_fixed_tools_are_mcp_tools_and_only_the_call_may_have_effects():
    assert {tool["name"]: Tool.model_validate(tool).annotations.read_only_hint for tool in FIXED_TOOLS} == {
        "sayso_search_tools": True,
        "sayso_call_tool": False,
        "sayso_expand": True,
    }


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        (SEARCH_TOOLS, {"query": "mail"}, {}),
        (CALL_TOOL, {"name": "a", "arguments": {"b": 1}}, {"name": "a", "arguments": "b"}),
        (EXPAND, {"id": "a"}, {"page": 2}),
        (EXPAND, {"id": "a", "page": 2}, {"id": "a", "page": 0}),
    ],
)
def test_each_schema_takes_its_arguments(name, right, wrong):
    validator = Draft202012Validator(BY_NAME[name]["inputSchema"])
    assert validator.is_valid(right)
    assert not validator.is_valid(wrong)


def test_matches_are_compact_and_hold_each_schema_whole():
    tool = {"name": "a", "description": "天气", "inputSchema": {"$comment": "x" * 50_000}}
    assert json.loads(matches_text([tool | {"annotations": {}}])) == {"matches": [tool]}
    assert matches_text([{"name": "天"}]) == (
        '{"matches":[{"name":"天","description":"","inputSchema":{"type":"object"}}]}'
    )


def test_a_match_that_does_not_fit_is_left_out_unless_it_is_the_best():
    small, large = {"name": "small"}, {"name": "large", "description": "x" * 1000}
    assert fitting([small, large, small], 100) == [small, small]
    assert fitting([large, small], 100) == [large]
    assert fitting([large, small]) == [large, small]


@pytest.mark.parametrize(
    ("value", "tokens"), [("", 0), ("abcde", 2), ("天气预报", 3), ({"a": [1, 2]}, 3), ("\ud800", 1)]
)
def test_a_token_is_four_bytes(value, tokens):
    assert model_tokens(value) == tokens
