"""Catching up with the vault can take seconds, which no other process may have to wait for."""

import pytest

from sayso.mask.values import Value

MANY = [Value(f"member-{n}", "contact.email", "EMAIL") for n in range(300)]


@pytest.mark.parametrize("cause", ["another process's large result", "an edit of the vault"])
def test_a_small_call_reads_many_values_without_the_write_lock(bench, monkeypatch, cause):
    database, vault = bench.store.database, bench.store.vault
    bench.read("a.txt", "Hello")
    with database.write() as connection:
        vault.remember(connection, MANY)
    if cause == "an edit of the vault":
        bench.read("a.txt", "Hello")
        with database.write() as connection:
            vault.changed(connection)
    found_since, reads = vault.found_since, []

    def watched(connection, seq):
        last, found = found_since(connection, seq)
        reads.append((len(found), database.is_writing))
        return last, found

    monkeypatch.setattr(vault, "found_since", watched)
    assert bench.read("a.txt", "Ask member-299").tokens
    assert reads[0] == (len(MANY), False)
