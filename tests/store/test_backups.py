import os
import zipfile
from contextlib import closing

import pytest

from sayso.errors import InputError, MasterKeyError, StoreError
from sayso.home import Home
from sayso.owner.reports.exports import verify
from sayso.store.keys import master_key
from sayso.store.maintenance import backups, rotation
from sayso.store.maintenance.backups import ExclusiveFile
from sayso.store.store import Store
from tests.store.tampering import reopen, stop_at, tamper

pytestmark = pytest.mark.parametrize("server", ["sqlite"], indirect=True)


@pytest.fixture
def archive(bench):
    """A backup that holds `early`, of a store that has since got `late`."""
    master_key.keep(bench.home, bench.store.key.text)
    bench.save("early", "contact.email", "ann@example.org")
    path = back_up(bench)
    bench.save("late", "contact.email", "bob@example.org")
    bench.store.close()
    return path


def back_up(bench, name="backup.zip"):
    bench.store.signer.sign()
    with (bench.folder / name).open("wb") as file:
        backups.back_up(bench.home, file)
    return bench.folder / name


def restore(home, archive, key=None):
    return backups.restore(home, archive, lambda _: None, key)


def items(home, key=None):
    with closing(Store(home, key)) as store:
        return list(store.saved_items())


def test_after_a_restore_work_goes_on_the_break_is_on_record_and_it_can_be_undone(bench, archive):
    done = restore(bench.home, archive)
    reopen(bench)
    assert bench.read("a", "ann@example.org bob@example.org").tokens[0] == "{{vault:early}}"
    bench.store.close()
    verdict = verify(bench.home)
    assert verdict["ok"] and verdict["signed"] == verdict["checked"] and items(bench.home) == ["early"]
    assert [one["first_bad"] for one in verdict["breaks"]] == [done.broken_at] == [3]
    restore(bench.home, done.replaced)
    assert items(bench.home) == ["early", "late"] and verify(bench.home)["ok"]


def test_a_new_machine_needs_the_key_and_gets_the_policy(bench, archive):
    home = Home(bench.folder / "new")
    with pytest.raises(MasterKeyError, match="--key"):
        restore(home, archive)
    assert restore(home, archive, bench.store.key)[1:] == (None, None, False)
    assert items(home) == ["early"] and verify(home)["ok"] and verify(home)["breaks"] == []
    assert home.policy.read_bytes() == bench.home.policy.read_bytes()
    assert os.name == "nt" or {file.stat().st_mode & 0o777 for file in home.path.iterdir()} == {0o600}
    with zipfile.ZipFile(archive) as packed:
        content = b"".join(map(packed.read, packed.namelist()))
    assert bench.store.key.text.encode() not in content and b"ann@" not in content


@pytest.mark.parametrize("left", [0, 100, 20_000])
def test_a_database_that_was_cut_short_is_replaced(bench, archive, left):
    bench.home.database.write_bytes(bench.home.database.read_bytes()[:left])
    restore(bench.home, archive)
    assert items(bench.home) == ["early"] and verify(bench.home)["ok"]


def test_nothing_changes_for_a_damaged_backup_or_while_sayso_runs(bench, archive):
    whole, bad = archive.read_bytes(), bench.folder / "bad.zip"
    for content in (whole[:-300], whole[:500] + b"oops" + whole[504:], b""):
        bad.write_bytes(content)
        with pytest.raises(InputError, match="not a whole backup"):
            restore(bench.home, bad)
    reopen(bench)
    with pytest.raises(StoreError, match="is running"):
        restore(bench.home, archive)
    assert items(bench.home) == ["early", "late"] and verify(bench.home)["ok"]


def test_restoring_does_not_make_a_broken_ledger_whole(bench, archive):
    reopen(bench)
    tamper(bench, "UPDATE ledger SET entry = replace(entry, 'early', 'other')")
    broken = back_up(bench, "broken.zip")
    bench.store.close()
    assert restore(bench.home, broken).contents.fault.seq == verify(bench.home)["broken_at"] == 2


@pytest.mark.parametrize(("after", "expected"), [(False, ["early", "late"]), (True, ["early"])])
def test_an_interrupted_restore_leaves_one_whole_store(bench, archive, monkeypatch, after, expected):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_at(patch, ExclusiveFile, "copy_from", after=after)
        restore(bench.home, archive)
    assert verify(bench.home)["ok"] and items(bench.home) == expected
    restore(bench.home, archive)
    assert items(bench.home) == ["early"] and verify(bench.home)["ok"]


def test_after_a_rotation_tokens_work_the_old_key_does_not_and_old_backups_still_open(bench, archive):
    reopen(bench)
    old, (token,) = bench.store.key, bench.read("a", "cy@example.org").tokens
    with closing(Store(bench.home)) as other:
        new = rotation.rotate(other, bench.now)
    assert bench.write("a", token).sent["content"] == "cy@example.org"
    assert new.text not in bench.read("b", f"note {new.text}").text
    bench.store.close()
    with pytest.raises(MasterKeyError):
        items(bench.home, old)
    with pytest.raises(MasterKeyError, match="does not open"):
        restore(Home(bench.folder / "elsewhere"), archive, new)
    for _ in range(2):
        restore(bench.home, archive)
    assert items(bench.home, new) == ["early"] and verify(bench.home)["ok"]


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("step", [(master_key, "wrap"), (master_key, "keep"), (rotation, "finish_rotation")])
def test_wherever_a_rotation_stops_the_kept_key_opens_the_store(bench, archive, monkeypatch, step, after):
    old = bench.store.key
    with (
        closing(Store(bench.home)) as store,
        monkeypatch.context() as patch,
        pytest.raises(KeyboardInterrupt),
    ):
        stop_at(patch, *step, after=after)
        rotation.rotate(store, bench.now)
    assert items(bench.home) == ["early", "late"] and verify(bench.home)["ok"]
    if master_key.find(bench.home).text != old.text:
        with pytest.raises(MasterKeyError):
            items(bench.home, old)


def test_a_key_from_the_environment_is_replaced_only_by_one_that_the_owner_holds(bench, monkeypatch):
    monkeypatch.setenv(master_key.VARIABLE, bench.store.key.text)
    new = master_key.MasterKey(master_key.generate(), "a file")
    with closing(Store(bench.home)) as store:
        with pytest.raises(InputError, match="--new-key"):
            rotation.rotate(store, bench.now)
        assert rotation.rotate(store, bench.now, new) is None
    assert items(bench.home, new) == [] and not bench.home.key_file.exists()
