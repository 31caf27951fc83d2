import pytest

from sayso.upstreams.connection import well_formed


@pytest.mark.parametrize(
    ("kind", "listed", "kept"),
    [
        ("resources", 5, []),
        ("resources", [{"uri": 5}, {}, "a://b", {"uri": "a://b"}], [{"name": "a://b", "uri": "a://b"}]),
        ("resourceTemplates", [{"name": "x"}], []),
        (
            "prompts",
            [{"name": None}, {"name": "p", "arguments": None, "x": None}],
            [{"name": "p", "x": None}],
        ),
    ],
)
def test_a_list_keeps_only_what_a_strict_client_accepts(kind, listed, kept):
    assert well_formed(kind, listed) == kept
