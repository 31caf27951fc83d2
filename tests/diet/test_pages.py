import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.diet import cut, pages
from sayso.tokens import TOKEN

FOUND = "<vg:EMAIL:0123456789AB>"
LONGEST = "{{    vault    :    " + "k" * 64 + "    }}"
PIECES = [FOUND, LONGEST, "{{vault:phone}}", "\n", "\r\n", "{", "<", "word ", "天", "x" * 150]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


@pytest.mark.parametrize(
    ("text", "limit", "end"),
    [
        ("short\ntext", 10, 10),
        ("a" * 90 + "\n" + "b" * 50, 100, 91),
        ("a" * 10 + "\n" + "b" * 150, 100, 100),
        ("abcd\r\nef", 5, 4),
        (f"to {FOUND} now", 10, 3),
        (f"to {FOUND} now", 26, 26),
        (FOUND, 5, 0),
        ("text", -1, 0),
    ],
)
def test_a_cut_prefers_a_near_line_end_and_steps_back_from_a_token(text, limit, end):
    assert cut(text, limit) == end


@given(TEXTS, st.integers(0, 400))
def test_a_cut_is_within_the_limit_and_outside_every_token(text, limit):
    end = cut(text, limit)
    assert 0 <= end <= min(limit, len(text))
    assert not any(token.start() < end < token.end() for token in TOKEN.finditer(text))


@given(TEXTS, st.integers(1, 200))
def test_pages_join_to_the_text_with_every_token_whole(text, size):
    found = pages(text, size)
    assert "".join(found) == text
    assert all(0 < len(page) <= size or TOKEN.fullmatch(page) for page in found)
    assert [token for page in found for token in TOKEN.findall(page)] == TOKEN.findall(text)


def test_pages_end_at_line_ends():
    assert pages("123456789\n" * 3, 22) == ["123456789\n" * 2, "123456789\n"]


def test_a_page_size_below_one_is_refused():
    with pytest.raises(ValueError, match="at least one"):
        pages("text", 0)
