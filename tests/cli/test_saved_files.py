"""Files as people save them give the result of a clean one, or a message that names the cause."""

import json
from pathlib import Path

import pytest

from sayso.adapters.graph_file import load_graphs
from sayso.adapters.policy_file import parse
from sayso.errors import InputError
from sayso.owner.adopt.documents import Document

ROWS = [
    ("id", "name", "email", "dob", "password"),
    ("1", "Ngozi Okonkwo", "ngozi@corp.test", "1990-04-12", "plum-Tree-91"),
    ("2", "Ivo Brandt", "ivo@corp.test", "1984-11-02", "red-Fern-27"),
]
POLICY = "upstreams:\n  - id: files\n    command: x\nrules:\n  - {data: contact, effect: deny}\n"
GRAPH = '{\n  "domains": {\n    "mail": {"blocked": ["delete", "purge"]}\n  }\n}\n'
JSON_CONFIG = '{\n  "mcpServers": {\n    "files": {"command": "x", "args": ["a"]}\n  }\n}\n'
TOML_CONFIG = '[mcp_servers.files]\ncommand = "x"\nargs = ["a", "b"]\n'
HARMLESS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no last line end": str.rstrip,
}
OF_TABLES = {
    "semicolons": lambda text: text.replace(",", ";"),
    "title row": lambda text: "Customer export\n" + text,
}
OF_SPREADSHEETS = {
    "padded title row": lambda text: "Customer export,,,,\n,,,,\n" + text,
    "all at once": lambda text: (
        "\ufeff" + f"sep=;\nCustomers;;;;\n{text}".replace(",", ";").replace("\n", "\r\n")
    ),
}
READERS = {
    "policy": (POLICY, lambda path: parse(path.read_bytes(), path)[0].file),
    "graph": (GRAPH, lambda path: load_graphs(path)[0]),
    "json config": (JSON_CONFIG, lambda path: Document.read(path, "json").data),
    "toml config": (TOML_CONFIG, lambda path: Document.read(path, "toml").data),
}


def read(kind, change, folder):
    clean, reader = READERS[kind]
    (path := Path(folder, "saved")).write_bytes(change(clean).encode())
    return reader(path)


@pytest.mark.parametrize("change", HARMLESS)
@pytest.mark.parametrize("kind", READERS)
def test_line_ends_and_a_bom_change_no_setting(kind, change, tmp_path):
    assert read(kind, HARMLESS[change], tmp_path) == read(kind, str, tmp_path)


@pytest.mark.parametrize("change", OF_TABLES)
@pytest.mark.parametrize("kind", READERS)
def test_semicolons_or_a_title_in_settings_are_refused_with_their_line(kind, change, tmp_path):
    with pytest.raises(InputError, match=r"saved:\d+.* not valid (YAML|JSON)|not valid TOML.* line \d+"):
        read(kind, OF_TABLES[change], tmp_path)


def test_a_scanned_table_gives_the_same_values_however_it_was_saved(owner):
    clean = "".join(",".join(row) + "\n" for row in ROWS)
    texts = {
        name: change(clean)
        for name, change in ({"clean": str} | HARMLESS | OF_TABLES | OF_SPREADSHEETS).items()
    }
    for name, text in texts.items():
        (owner.folder / name).write_bytes(text.encode())
    reports = map(json.loads, owner.run("scan", "--json", *texts).stdout.splitlines())
    found = {
        r["file"]: tuple(texts[r["file"]][f["start"] : f["end"]] for f in r["findings"]) for r in reports
    }
    assert found == dict.fromkeys(texts, tuple(cell for row in ROWS[1:] for cell in row[1:]))
