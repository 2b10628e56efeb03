"""PostgreSQL keeps text in its statistics and its dead rows."""

import uuid

import pytest
import sqlalchemy as sa

from builders import memory, store_of
from seams.history import purge_waits
from whyforget import Workspace

pytestmark = pytest.mark.parametrize("location", ["postgresql"], indirect=True)
ERASE = ("erase", "s", "m0", "--reason", "7", "--yes")


@pytest.fixture(autouse=True)
def _held(location):
    records = (memory(f"m{n}", content=text) for n, text in enumerate(["Takes quetiapine", "Jazz", "Tea"]))
    Workspace(location).import_store(store_of(*records), "s", actor="ann")


def is_sampled(sql):
    return "quetiapine" in repr(sql("SELECT s::text FROM pg_stats s WHERE schemaname = 'public'"))


def is_on_disk(sql, table):
    """In the table's own file, dead rows included."""
    sql("CHECKPOINT")
    return b"quetiapine" in sql(f"SELECT pg_read_binary_file(pg_relation_filepath('{table}'))")[0][0]


@pytest.fixture
def sampled(sql):
    """As the release left a workspace."""
    sql("ALTER TABLE versions ALTER record SET STATISTICS -1")
    sql("ANALYZE")
    assert is_sampled(sql)
    assert is_on_disk(sql, "pg_statistic")


@pytest.fixture
def clerk(location, sql):
    """The address of a role that may read and write the tables, and does not own them."""
    role = f"clerk_{uuid.uuid4().hex}"
    sql(f"CREATE ROLE {role} LOGIN PASSWORD '{role}'")
    sql(f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}")
    yield sa.make_url(location).set(username=role, password=role).render_as_string(hide_password=False)
    sql(f"DROP OWNED BY {role}")
    sql(f"DROP ROLE {role}")


def test_text_never_enters_the_statistics(sql):
    sql("ANALYZE")
    assert not is_sampled(sql)


def test_statistics_that_were_taken_are_cleared(sampled, sql, cli):
    assert cli(*ERASE).code == 0
    assert not is_sampled(sql)
    assert not is_on_disk(sql, "pg_statistic")
    assert not is_on_disk(sql, "versions")


def test_only_the_owner_can_finish_a_purge(sampled, clerk, sql, cli):
    run = cli(*ERASE, "--workspace", clerk)
    assert run.code == 1
    assert "purge is incomplete" in " ".join(run.err.split())
    assert is_sampled(sql)
    assert cli(*ERASE, "--workspace", clerk).code == 1
    assert cli(*ERASE).code == 0
    assert not is_sampled(sql)
    assert not is_on_disk(sql, "versions")
    assert cli(*ERASE).code == 2


def test_an_open_transaction_leaves_the_purge_incomplete(database, sql, cli, monkeypatch):
    purge_waits(monkeypatch, 1)
    with database.connect().execution_options(isolation_level="REPEATABLE READ") as reader:
        reader.exec_driver_sql("SELECT 1")
        run = cli(*ERASE)
    assert run.code == 1
    assert "open transaction" in " ".join(run.err.split())
    assert is_on_disk(sql, "versions")
    purge_waits(monkeypatch, 10)
    cli(*ERASE)
    assert not is_on_disk(sql, "versions")
