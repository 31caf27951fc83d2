import json
import subprocess
import sys
import threading
from contextlib import ExitStack, closing

import pytest

from sayso.errors import StoreError
from sayso.owner.reports.exports import verify
from sayso.records import PromptEntry
from sayso.store import ledger
from sayso.store.keys import master_key
from sayso.store.keys.cipher import Cipher
from sayso.store.ledger import checkpoints, signer
from sayso.store.store import Store
from tests.processes import PATIENCE
from tests.store.tampering import copy_of, cut, drop_checkpoint, reopen, rewrite, tamper

# On PostgreSQL the home refuses to start instead: see test_postgres.py.
ON_SQLITE = pytest.mark.parametrize("server", ["sqlite"], indirect=True)
WRITER = """
import itertools, sys
from sayso.home import Home
from sayso.records import PromptEntry
from sayso.store import ledger
from sayso.store.ledger import signer
from sayso.store.store import Store

signer.DELAY_SECONDS = 0.005
store = Store(Home.locate())
for count in itertools.count(1):
    with store.database.write() as connection:
        ledger.append(connection, 0, PromptEntry())
    if count == 40:
        print(flush=True)
        if "leave" in sys.argv:
            break
"""


@pytest.fixture(autouse=True)
def _no_signing_in_the_background(monkeypatch):
    monkeypatch.setattr(signer, "DELAY_SECONDS", 3600)


@pytest.fixture
def used(bench):
    """A closed store with four signed entries."""
    bench.read("a", "ana@example.com")
    bench.store.close()
    assert (verify(bench.home)["ok"], verify(bench.home)["signed"]) == (True, 4)
    return bench


def broken_at(bench, **options):
    return verify(bench.home, **options)["broken_at"]


def go_on(bench):
    """Write well past the old end, and close."""
    reopen(bench)
    for name in "bcd":
        assert bench.read(name, "ana@example.com").tokens
    bench.store.close()


@pytest.mark.parametrize(
    ("statement", "first_bad"),
    [
        ("UPDATE ledger SET entry = replace(entry, 'files', 'other') WHERE seq = 3", 3),
        ("DELETE FROM ledger WHERE seq = 2", 2),
        ("UPDATE ledger SET seq = 99 WHERE seq = 2", 2),
        (
            "UPDATE ledger SET seq = -seq WHERE seq IN (2, 3); UPDATE ledger SET seq = 5 + seq WHERE seq < 0",
            2,
        ),
        ("DELETE FROM ledger WHERE seq = 4", 4),
        ("DELETE FROM ledger; DELETE FROM settings WHERE name = 'ledger_head'", 1),
    ],
)
def test_a_changed_ledger_names_its_first_bad_entry_before_and_after_more_calls(used, statement, first_bad):
    tamper(used, statement)
    assert broken_at(used) == first_bad
    go_on(used)
    assert broken_at(used) == first_bad


@pytest.mark.parametrize(
    ("change", "first_bad"), [(lambda b: cut(b, 2), 3), (lambda b: rewrite(b, "files", "other"), 4)]
)
def test_a_chain_that_holds_by_itself_fails_its_checkpoint_and_is_never_signed(
    used, change, first_bad, caplog
):
    before = used.home.checkpoint.read_bytes()
    change(used)
    assert broken_at(used) == first_bad
    go_on(used)
    assert broken_at(used) == first_bad and used.home.checkpoint.read_bytes() == before
    assert f"broken at entry {first_bad}" in caplog.text


def test_an_older_copy_fails_until_the_owner_accepts_it_and_the_break_stays_on_record(used):
    put_back = copy_of(used)
    go_on(used)
    lost = checkpoints.read(used.home.checkpoint)
    put_back()
    assert broken_at(used) == 5
    go_on(used)
    assert broken_at(used) == 5
    reopen(used)
    assert used.store.signer.accept(used.now).seq == 5
    go_on(used)
    verdict = verify(used.home)
    assert verdict["ok"] and verdict["signed"] == verdict["checked"]
    assert [b["first_bad"] for b in verdict["breaks"]] == [5]
    assert not verify(used.home, kept=lost)["ok"]


def test_a_damaged_entry_cannot_be_accepted(used):
    tamper(used, "DELETE FROM ledger WHERE seq IN (2, 4)")
    reopen(used)
    with pytest.raises(StoreError, match="Entry 2 is damaged"):
        used.store.signer.accept(used.now)


def test_deleting_the_checkpoint_hides_nothing(used):
    cut(used, 2)
    drop_checkpoint(used)
    assert broken_at(used) == 3
    go_on(used)
    assert broken_at(used) == 3 and not used.home.checkpoint.exists()


@ON_SQLITE
def test_a_deleted_database_is_an_error_and_its_successor_is_broken(used):
    used.home.database.unlink()
    with pytest.raises(StoreError, match="no ledger"):
        verify(used.home)
    go_on(used)
    assert broken_at(used) == 1


@ON_SQLITE
def test_a_checkpoint_by_another_key_fails_against_the_public_key_and_once_a_writer_has_seen_it(used):
    rewrite(used, "files", "other")
    with used.store.database.read() as connection:
        forged = checkpoints.make(Cipher(bytes(32)), ledger.head(connection), used.now)
    checkpoints.write(used.home.checkpoint, forged)
    assert broken_at(used, public_key=used.store.cipher.public_key) == 1
    go_on(used)
    assert broken_at(used) == 1


def test_a_stale_hash_at_the_checkpoint_does_not_get_a_rewritten_chain_signed(used):
    signed = checkpoints.read(used.home.checkpoint)
    reopen(used)
    used.read("b", "text")
    used.store.signer._written = None  # as if another process, since killed, had written these
    rewrite(used, "files", "other")
    tamper(used, f"UPDATE ledger SET hash = '{signed.head}' WHERE seq = 4")
    assert used.store.signer.sign().seq == 5
    assert checkpoints.read(used.home.checkpoint) == signed


def test_both_files_put_back_fail_against_a_kept_checkpoint(used):
    put_back, older = copy_of(used), used.home.checkpoint.read_bytes()
    go_on(used)
    kept = checkpoints.read(used.home.checkpoint)
    assert broken_at(used, kept=kept) is None
    put_back()
    used.home.checkpoint.write_bytes(older)
    assert (broken_at(used), broken_at(used, kept=kept)) == (None, 5)


def test_a_running_writer_notices_a_cut_of_what_it_has_not_signed_yet(bench):
    bench.read("a", "ana@example.com")
    cut(bench, 2)
    bench.store.close()
    assert broken_at(bench) == 3


def test_a_running_writer_notices_both_files_going_back(bench):
    older = bench.home.checkpoint.read_bytes()
    bench.read("a", "ana@example.com")
    bench.store.signer.sign()
    cut(bench, 1)
    bench.home.checkpoint.write_bytes(older)
    bench.read("b", "bo@example.com")
    bench.store.close()
    assert not verify(bench.home)["ok"]


def test_entries_are_signed_while_the_store_stays_open(bench, monkeypatch):
    signed, write = threading.Event(), checkpoints.write
    monkeypatch.setattr(signer, "DELAY_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "write", lambda path, c: (write(path, c), c.seq == 4 and signed.set()))
    bench.read("a", "ana@example.com")
    assert signed.wait(PATIENCE) and verify(bench.home)["signed"] == 4


def test_what_is_rolled_back_is_not_signed(bench):
    with bench.store.database.rehearse() as connection:
        ledger.append(connection, bench.now, PromptEntry())
    with pytest.raises(ZeroDivisionError), bench.store.database.write() as connection:
        ledger.append(connection, bench.now, PromptEntry())
        raise ZeroDivisionError
    with bench.store.database.write():
        pass
    bench.store.close()
    assert (verify(bench.home)["ok"], verify(bench.home)["signed"]) == (True, 1)


def test_a_store_from_before_checkpoints_gets_its_first(used):
    with used.store.database.write() as connection:
        master_key.wrap(
            connection, master_key.Unlocked(used.store.key, used.store.unlocked.secret, signed=False)
        )
    drop_checkpoint(used)
    reopen(used)
    assert (verify(used.home)["ok"], verify(used.home)["signed"]) == (True, 4)


def test_writers_that_are_killed_leave_a_ledger_that_verifies_and_the_next_one_signs_it(bench, monkeypatch):
    monkeypatch.setenv("SAYSO_MASTER_KEY", bench.store.key.text)
    with ExitStack() as stack:
        command = [sys.executable, "-c", WRITER]
        writers = [stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE)) for _ in range(3)]
        for writer in writers:
            stack.callback(writer.kill)
        for writer in writers:
            assert writer.stdout.readline() and verify(bench.home)["ok"]
            writer.kill()
    assert verify(bench.home)["ok"]
    with closing(Store(bench.home)):
        verdict = verify(bench.home)
    assert verdict["ok"] and verdict["signed"] == verdict["checked"] > 120


def test_a_process_that_never_closes_its_store_signs_at_exit(bench, monkeypatch):
    monkeypatch.setenv("SAYSO_MASTER_KEY", bench.store.key.text)
    script = WRITER.replace("0.005", "3600")
    subprocess.run([sys.executable, "-c", script, "leave"], check=True, capture_output=True, timeout=PATIENCE)
    assert json.loads(bench.home.checkpoint.read_bytes())["seq"] == 41
