"""What is particular to PostgreSQL, and to homes that share it."""

import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from sayso.errors import InputError, MasterKeyError, SaysoError, StoreError
from sayso.firewall import Call
from sayso.home import Home
from sayso.owner.reports import index
from sayso.owner.reports.exports import verify
from sayso.owner.reports.index import Filter
from sayso.records import PromptEntry
from sayso.store import ledger
from sayso.store.db.database import get_setting, set_setting
from sayso.store.keys import master_key
from sayso.store.ledger import signer
from sayso.store.maintenance import backups, rotation
from sayso.store.store import Store
from tests.bench import Bench
from tests.postgres import PASSWORD, name_in
from tests.processes import tool
from tests.store.tampering import copy_of, reopen

ON_POSTGRES = pytest.mark.parametrize("server", ["postgres"], indirect=True)


@pytest.fixture(autouse=True)
def _no_signing_in_the_background(monkeypatch):
    monkeypatch.setattr(signer, "DELAY_SECONDS", 3600)


@pytest.fixture
def other(bench):
    """A second replica, with a home of its own."""
    with Bench(bench.folder / "other", bench.home.server, bench.store.key) as other:
        yield other


def work(bench):
    assert bench.read("a", "ann@example.org").tokens
    return bench.store.signer.sign()


@ON_POSTGRES
def test_a_new_home_verifies_with_no_key_and_no_file(bench):
    work(bench)
    fresh = Home(bench.folder / "fresh", bench.home.server)
    verdict = verify(fresh, public_key=bench.store.cipher.public_key)
    assert verdict["ok"] and verdict["signed"] == verdict["checked"] == 4 and not fresh.path.exists()


@ON_POSTGRES
def test_an_older_database_is_noticed_by_any_home_that_saw_more_and_accepted_for_all(bench, other):
    put_back = copy_of(bench)
    work(bench)
    other.store.signer.sign()
    for each in (bench, other):
        each.store.close()
    put_back()
    assert [verify(each.home)["broken_at"] for each in (bench, other)] == [2, 2]
    reopen(bench)
    assert verify(Home(bench.folder / "fresh", bench.home.server))["broken_at"] == 2
    bench.store.signer.accept(time.time())
    reopen(other)
    assert work(other) is None and work(bench) is None
    assert verify(other.home)["ok"] and len(verify(other.home)["breaks"]) == 1


@ON_POSTGRES
def test_an_earlier_acceptance_excuses_no_later_loss(bench, other):
    put_back = copy_of(bench)
    work(bench)
    put_back()
    bench.store.signer.accept(time.time())
    put_back = copy_of(bench)
    assert work(other) is None
    other.store.close()
    put_back()
    assert not verify(other.home)["ok"]


@ON_POSTGRES
def test_a_home_refuses_an_empty_database_another_store_and_a_missing_url(bench, cluster):
    url = cluster.empty_database()
    for _ in ("empty", "another store"):
        with pytest.raises(StoreError, match="does not hold the store"):
            Store(Home(bench.home.path, url), bench.store.key)
        Store(theirs := Home(bench.folder / "theirs", url), bench.store.key).close()
    assert (verify(theirs)["ok"], verify(theirs)["checked"]) == (True, 1)
    with pytest.raises(InputError, match="Set SAYSO_DATABASE_URL"):
        Store(Home(bench.home.path), bench.store.key)


def test_replicas_that_start_at_once_make_one_store_and_one_chain_whatever_the_defaults(cluster, tmp_path):
    url, key = cluster.empty_database(), master_key.MasterKey(master_key.generate(), "the test")
    for setting in ("default_transaction_isolation = serializable", "synchronous_commit = off"):
        cluster.execute(f"ALTER DATABASE {name_in(url)} SET {setting}")

    def replica(name):
        with closing(Store(Home(tmp_path / name, url), key)) as store:
            for _ in range(25):
                with store.database.write() as connection:
                    ledger.append(connection, 0, PromptEntry())
                    assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"
        return store.home

    with ThreadPoolExecutor(4) as threads:
        homes = list(threads.map(replica, "abcd"))
    assert {(v["ok"], v["checked"], v["signed"]) for v in map(verify, homes)} == {(True, 101, 101)}


@ON_POSTGRES
def test_a_value_found_on_one_replica_is_masked_on_another_across_gaps_in_the_sequence(bench, other):
    for secret in ("fig-Vine-77", "fig-Vine-77", "oak-Leaf-12"):
        bench.read(".env", f"DB_PASSWORD={secret}\n", agent=f"agent{len(bench.ledger())}")
        assert secret not in other.read("notes", f"try {secret} there").text


@ON_POSTGRES
@pytest.mark.parametrize("text", ["a\0b", "\ud83d", "\uffff0000", "\\x00 100% ü 😀"])
def test_any_text_comes_back_as_it_was(bench, text):
    with bench.store.database.write() as connection:
        set_setting(connection, text, text)
        assert get_setting(connection, text) == text


def test_a_nul_in_a_name_and_a_huge_offset_do_not_stop_the_reports(bench):
    assert bench.call("crm.get\0x", conversation="a\0b").sent == {}
    found = index.page(bench.store.database, Filter(["call"], conversation="a\0b"))
    assert [entry["tool"] for entry in found["entries"]] == ["crm.get\0x"]
    assert index.page(bench.store.database, before=2**70, offset=2**40)["entries"] == []


def test_a_tool_with_a_name_too_long_to_index_is_left_out_alone(bench):
    long = tool(random.Random(1).randbytes(3000).hex())
    assert [t["name"] for t in bench.firewall.list_tools("local", "crm", [long, tool("find")])] == ["find"]
    assert "more than 256 characters" in bench.run(Call("local", "crm", long, {})).text


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://sayso:hush-1@hush-2@127.0.0.1:{port}/postgres",
        "postgresql://sayso:hush-1/hush-2@127.0.0.1:{port}/postgres",
        "postgresql://sayso:hush%zz@127.0.0.1:{port}/postgres",
        "postgresql://sayso:hush@127.0.0.1:{port}/postgres?colour=red",
        "postgresql://sayso:hush@127.0.0.1:{port}/postgres",
        "postgres://sayso@127.0.0.1:{port}/postgres?password=hush",
        "mysql://sayso:hush@127.0.0.1:{port}/postgres",
    ],
)
def test_no_error_quotes_the_password(cluster, tmp_path, url):
    home = Home(tmp_path, url.format(port=cluster.port))
    with pytest.raises(SaysoError, match="SAYSO_DATABASE_URL") as raised:
        Store(home)
    assert "hush" not in f"{raised.value} {home}"


def test_a_database_that_cannot_serve_is_refused_with_the_cause(cluster, tmp_path):
    url = cluster.empty_database("TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'")
    with pytest.raises(StoreError, match="UTF8"):
        Store(Home(tmp_path, url))
    with psycopg.connect(url := cluster.empty_database()) as connection:
        connection.execute("CREATE TABLE alembic_version AS SELECT '0003' AS version_num")
    with pytest.raises(StoreError, match="another program's"):
        Store(Home(tmp_path, url))


@ON_POSTGRES
def test_a_new_master_key_leaves_running_replicas_working_and_backups_are_the_servers_job(bench, other):
    new = master_key.MasterKey(master_key.generate(), "a file")
    rotation.rotate(bench.store, bench.now, new)
    assert work(other) is None
    with pytest.raises(MasterKeyError) as raised:
        Store(other.home, other.store.key)
    assert PASSWORD not in str(raised.value)
    Store(other.home, new).close()
    with pytest.raises(InputError, match="pg_restore"):
        backups.restore(bench.home, bench.folder / "backup.zip", print)


def test_sqlite_alone_loads_nothing_of_postgres():
    script = (
        "import sys; from sayso.store.store import Home, Store; Store(Home.locate()).close();"
        "sys.exit('psycopg' in sys.modules or 'sayso.store.db.postgres' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
