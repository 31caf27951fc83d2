from contextlib import closing

import psycopg
import pytest
from sqlalchemy import inspect

from sayso.errors import InputError, StoreError
from sayso.home import Home
from sayso.owner.reports.exports import verify
from sayso.store.db import postgres, tables
from sayso.store.keys import master_key
from sayso.store.maintenance import backups, to_postgres
from sayso.store.store import Store
from tests.bench import Bench
from tests.postgres import PASSWORD
from tests.store.filling import assert_all_works, fill
from tests.store.tampering import reopen, stop_at, tamper


@pytest.fixture
def source(tmp_path):
    """A closed SQLite home, with some of everything."""
    with Bench(tmp_path) as bench:
        master_key.keep(bench.home, bench.store.key.text)
        bench.held = fill(bench)
        bench.call("crm.get\0x\uffff", conversation="tab\tand\\N")
    return bench


@pytest.fixture
def target(source, cluster):
    return Home(source.home.path, cluster.empty_database())


def rows_of(store):
    with store.database.read() as connection:
        rows = {
            table.name: set(connection.execute(table.select())) for table in tables.metadata.sorted_tables
        }
    return rows | {"settings": {row for row in rows["settings"] if row.name != "checkpoint"}}


def assert_untouched(source, target):
    assert source.home.database.exists() and not target.checkpoint.exists()
    with closing(postgres.Postgres(target.server)) as database, database.read() as connection:
        assert "ledger" not in inspect(connection).get_table_names()


def test_every_row_arrives_a_new_home_works_with_them_and_there_is_a_way_back(source, target, owner):
    before = rows_of(source.store)
    source.store.close()
    said = owner.run("migrate", SAYSO_DATABASE_URL=target.server)
    assert f"with {len(before['ledger'])} ledger entries" in said.stdout
    assert PASSWORD not in said.stdout + said.stderr and not list(source.home.path.glob("sayso.db*"))
    with Bench(source.folder / "replica", target.server, source.store.key) as replica:
        assert rows_of(replica.store) == before
        assert_all_works(replica, source.held)
    assert verify(target)["ok"]
    with pytest.raises(InputError, match="moved already"):
        to_postgres.move(target)
    with pytest.raises(InputError, match="Set SAYSO_DATABASE_URL"):
        Store(source.home)
    backups.restore(source.home, next(source.home.path.glob("moved-*.zip")), lambda _: None)
    with closing(Store(source.home)) as store:
        assert list(store.saved_items()) == ["phone"] and verify(source.home)["ok"]


def test_wherever_it_stops_running_it_again_finishes_it(source, target, monkeypatch):
    for where, step in ((postgres, "copy_in"), (backups, "set_aside"), (to_postgres.checkpoints, "write")):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            stop_at(patch, where, step, after=True)
            to_postgres.move(target)
        assert verify(source.home)["ok"]
        if where is postgres:
            assert_untouched(source, target)
    to_postgres.move(target)
    with Bench(source.folder, target.server, source.store.key) as moved:
        assert_all_works(moved, source.held)


def test_a_store_that_was_used_after_an_interrupted_move_is_not_dropped(source, target, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_at(patch, backups, "set_aside", after=False)
        to_postgres.move(target)
    reopen(source)
    source.save("later", "contact.email", "cy@example.org")
    source.store.close()
    with pytest.raises(StoreError, match="not empty"):
        to_postgres.move(target)
    assert source.home.database.exists()


def test_nothing_moves_while_sayso_runs_into_a_database_in_use_or_with_a_broken_ledger(source, target):
    with pytest.raises(InputError, match="Set SAYSO_DATABASE_URL"):
        to_postgres.move(source.home)
    with closing(Store(source.home)), pytest.raises(StoreError, match="is running"):
        to_postgres.move(target)
    with psycopg.connect(target.server) as connection:
        connection.execute("CREATE TABLE orders (id integer)")
    with pytest.raises(StoreError, match="not empty"):
        to_postgres.move(target)
    tamper(source, "DELETE FROM ledger WHERE seq = 3")
    with pytest.raises(StoreError, match="broken at entry 3"):
        to_postgres.move(target)
    assert_untouched(source, target)
