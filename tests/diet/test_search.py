import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.diet import Index


def tool(name, description="", **properties):
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties},
    }


TOOLS = [
    tool("get_invoice", "Fetches one bill."),
    tool("listPDFReports"),
    tool("send-mail", "Delivers a message.", to={"description": "The recipient's address"}),
    tool("clone", "Copies a GitHub repository."),
    tool("draw", "Makes a chart.", series={"items": {"properties": {"lineStyle": {"enum": ["dashed"]}}}}),
    tool("tianqi", "查询城市的天气预报"),
    tool("densha", "電車の時刻表を調べる"),
    tool("sajin", "사진을 저장합니다"),
    tool("menu", "Shows what the café serves, with URLs."),
]


def names(index, query, limit=5):
    return [each["name"] for each in index.search(query, limit)]


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("invoices", "get_invoice"),
        ("fetching bills", "get_invoice"),
        ("pdf report", "listPDFReports"),
        ("mailing", "send-mail"),
        ("recipient", "send-mail"),
        ("github", "clone"),
        ("repo", "clone"),
        ("line style", "draw"),
        ("dashed", "draw"),
        ("北京天气怎么样", "tianqi"),
        ("時刻表", "densha"),
        ("사진", "sajin"),
        ("CAFE", "menu"),
        ("url", "menu"),
        ("ｉｎｖｏｉｃｅ", "get_invoice"),
    ],
)
def test_a_tool_is_found_by_its_name_description_or_arguments(query, name):
    assert names(Index(TOOLS), query)[0] == name


@pytest.mark.parametrize("query", ["xylophone", "what is the xylophone", "", " ", "?!", "object type"])
def test_a_query_that_matches_nothing_gives_nothing(query):
    assert Index(TOOLS).search(query, 5) == []


def test_a_name_outweighs_a_description_which_outweighs_an_argument():
    tools = [tool("x", "pear", apple={}), tool("y", "apple", pear={}), tool("apple", "pear", plum={})]
    assert names(Index(tools), "apples") == ["apple", "y", "x"]


def test_a_common_word_outranks_a_rare_one_that_only_begins_with_it():
    tools = [tool("x", "filesystem"), *(tool(f"y{number}", "file") for number in range(9))]
    assert names(Index(tools), "file", 10)[-1] == "x"


def test_equals_keep_their_order_up_to_the_limit():
    index = Index([tool(name, "same words") for name in "zyx"])
    assert [names(index, "words", limit) for limit in (2, 0, -1)] == [["z", "y"], [], []]


def against_the_first(texts):
    return [[1.0, 0.0] if number or len(texts) == 1 else [-1.0, 0.0] for number in range(len(texts))]


@given(st.text(min_size=1, max_size=20).filter(str.strip), st.sampled_from([None, against_the_first]))
def test_an_exact_name_always_comes_first(name, embed):
    tools = [tool(name), tool(f"{name}_", name), tool(f"{name}_{name}", f"{name} {name}")]
    assert Index(tools, embed).search(name, 1) == tools[:1]


def test_a_name_in_quotes_or_another_style_comes_first():
    index = Index([tool("read_file_lines", "read file, read file"), tool("read_file")])
    assert [names(index, query, 1) for query in ("`read_file`", "readFile")] == [["read_file"]] * 2


def test_meaning_finds_what_words_miss_and_words_decide_between_equals():
    calls = []

    def embed(texts):
        calls.append(len(texts))
        return [[1.0, 0.0] if "rain" in text or "weather" in text else [0.0, 1.0] for text in texts]

    index = Index([tool("sum"), tool("weather_now"), tool("weather_tomorrow")], embed)
    assert calls == []
    assert names(index, "rain") == ["weather_now", "weather_tomorrow", "sum"]
    assert names(index, "rain tomorrow") == ["weather_tomorrow", "weather_now", "sum"]
    assert sorted(calls) == [1, 1, 3]


def test_odd_definitions_do_not_stop_a_search():
    deep = {"description": "needle"}
    for _ in range(5000):
        deep = {"items": deep}
    odd = {"name": "odd", "description": None, "annotations": 3, "inputSchema": {"properties": 1, "enum": 2}}
    assert names(Index([odd, {"name": "bare"}, tool("deep", x=deep)]), "needle") == ["deep"]
    assert Index([], against_the_first).search("needle", 5) == []


def test_importing_the_diet_loads_no_stemmer_or_model():
    heavy = "{'snowballstemmer', 'numpy', 'onnxruntime', 'tokenizers', 'huggingface_hub'}"
    code = f"import sys, sayso.diet, sayso.adapters.embeddings; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
