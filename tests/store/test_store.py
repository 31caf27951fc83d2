import os
from contextlib import closing

import pytest
import rfc8785
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st

from sayso.errors import StoreError
from sayso.home import Home
from sayso.store import ledger
from sayso.store.db.database import upgrade
from sayso.store.db.tables import REVISION, metadata
from sayso.store.store import Store
from tests.store.tampering import tamper


def test_the_migrations_make_the_tables_that_the_code_uses(bench):
    with bench.store.database.rehearse() as connection:
        metadata.drop_all(connection)  # a new store is made without them
        connection.exec_driver_sql("DROP TABLE alembic_version")
        upgrade(connection, "0001")
        upgrade(connection)
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert connection.exec_driver_sql("SELECT * FROM alembic_version").all() == [(REVISION,)]


def test_a_store_from_a_newer_version_is_refused(bench):
    tamper(bench, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer Sayso"):
        Store(bench.home, bench.store.key)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no POSIX modes")
def test_only_the_owner_can_read_the_home(tmp_path):
    home = Home(tmp_path / "new")
    with closing(Store(home)):
        assert home.path.stat().st_mode & 0o777 == 0o700
        assert {file.stat().st_mode & 0o777 for file in home.path.iterdir()} == {0o600}


def test_a_sealed_value_cannot_be_moved_to_another_row(bench):
    bench.save("ssn", "identity.gov_id", "078-05-1120")
    tamper(bench, "UPDATE saved_items SET type = 'location.coarse'")
    with pytest.raises(StoreError, match="damaged"), bench.store.database.read() as connection:
        bench.store.vault.items(connection)


_SCALARS = st.text() | st.integers(-(2**53) + 1, 2**53 - 1) | st.floats(allow_nan=False, allow_infinity=False)


@given(
    st.dictionaries(
        st.text(),
        st.recursive(
            _SCALARS | st.booleans(),
            lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
            max_leaves=4,
        ),
    )
)
def test_an_entry_is_written_as_rfc_8785_says(entry):
    assert ledger.canonical(entry) == rfc8785.dumps(entry)
