import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from sayso.home import Home
from sayso.store.keys.master_key import MasterKey
from sayso.store.maintenance import to_postgres
from tests.bench import Bench
from tests.store.filling import EARLIER, assert_all_works


@pytest.mark.parametrize("moved", [False, True], ids=["in place", "moved to PostgreSQL"])
@pytest.mark.parametrize("version", [folder.name for folder in sorted(EARLIER.iterdir())])
def test_a_store_from_each_earlier_version_opens_and_all_in_it_works(
    version, moved, tmp_path, request, monkeypatch
):
    facts = json.loads((EARLIER / version / "facts.json").read_bytes())
    (home := Home(tmp_path / "home")).make()
    with closing(sqlite3.connect(home.database)) as connection:
        connection.executescript((EARLIER / version / "sayso.sql").read_text(encoding="utf-8"))
    shutil.copy(EARLIER / version / "checkpoint.json", home.checkpoint)
    monkeypatch.setenv("SAYSO_MASTER_KEY", key := facts["test_master_key"])
    server = request.getfixturevalue("cluster").empty_database() if moved else None
    if moved:
        to_postgres.move(Home(home.path, server))
    with Bench(tmp_path, server, MasterKey(key, "the test")) as bench:
        bench.now = facts["now"]
        assert_all_works(bench, facts["held"])
