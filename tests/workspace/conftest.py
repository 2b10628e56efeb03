"""A test that takes `location` or `ws` runs on SQLite, and with `@on_both` on PostgreSQL too."""

import os
import re
import uuid
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from builders import TODAY, memory, store_of
from whyforget import Workspace


def connect(location, **options):
    """As an auditor would: with none of the workspace's own settings."""
    url = sa.make_url(location).set(drivername="postgresql+psycopg") if "://" in location else None
    return sa.create_engine(url or f"sqlite:///{location}", poolclass=sa.NullPool, **options)


@pytest.fixture
def location(request, tmp_path, monkeypatch):
    if getattr(request, "param", "sqlite") == "sqlite":
        path = str(tmp_path / "data" / "workspace.db")
        monkeypatch.setenv("WHYFORGET_WORKSPACE", path)
        yield path
        return
    server = os.environ.get("WHYFORGET_TEST_POSTGRES")
    if not server:
        pytest.skip("WHYFORGET_TEST_POSTGRES is not set; `make test-postgres` starts a server")
    name = f"whyforget_{uuid.uuid4().hex}"
    url = sa.make_url(server).set(database=name).render_as_string(hide_password=False)
    monkeypatch.setenv("WHYFORGET_WORKSPACE", url)
    with connect(server, isolation_level="AUTOCOMMIT").connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name}")
        yield url
        admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def database(location):
    return connect(location)


@pytest.fixture
def sql(database):
    def run(statement, **values):
        with database.begin() as connection:
            result = connection.execute(sa.text(statement), values)
            return [tuple(row) for row in result] if result.returns_rows else result.rowcount

    return run


@pytest.fixture
def dump(database, sql):
    """Every row of every table."""
    return lambda: {
        table: sorted(sql(f'SELECT * FROM "{table}"'), key=repr)
        for table in sa.inspect(database).get_table_names()
    }


_FILLED = {}


@pytest.fixture
def filled(location):
    """Gives the workspace after `fill(workspace)`. On SQLite that runs once, and later tests get a copy."""

    def workspace_after(fill):
        workspace, file = Workspace(location), Path(location)
        if "://" in location:
            fill(workspace)
        elif fill.__code__ in _FILLED:
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(_FILLED[fill.__code__])
        else:
            fill(workspace)
            _FILLED[fill.__code__] = file.read_bytes()
        return workspace

    return workspace_after


@pytest.fixture
def ws(filled):
    """Store `s`. On TODAY at cap 2 with fading on, a and b are kept, c is evicted and d has faded."""
    store = store_of(memory("a"), memory("b", 10), memory("c", 20), memory("d", 900))
    return filled(lambda workspace: workspace.import_store(store, "s", actor="ann", taken_at=TODAY))


@pytest.fixture
def rows_read():
    """Counts the queries that read a table, and the rows that they give."""

    @contextmanager
    def counting(table):
        read = SimpleNamespace(queries=0, rows=0)

        def count(connection, cursor, statement, parameters, context, many):
            if statement.startswith("SELECT") and re.search(rf"\b(FROM|JOIN) {table}\b", statement):
                read.queries += 1
                read.rows += len(cursor.connection.execute(statement, parameters).fetchall())

        sa.event.listen(sa.Engine, "after_cursor_execute", count)
        try:
            yield read
        finally:
            sa.event.remove(sa.Engine, "after_cursor_execute", count)

    return counting
