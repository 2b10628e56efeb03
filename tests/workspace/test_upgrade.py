"""A workspace of revision 0001, written here as its manual says, opens whole."""

import hashlib
import hmac
import json
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

from back_ends import on_both
from builders import memory, store_of
from seams.history import first_tables
from whyforget import Workspace

WHEN = "2026-03-0{}T00:00:00.000000Z"
SIZE, NIGHTS = 300, 4


@contextmanager
def listening(event, listener):
    sa.event.listen(sa.Engine, event, listener)
    try:
        yield
    finally:
        sa.event.remove(sa.Engine, event, listener)


def canonical(values):
    return json.dumps(values, separators=(",", ":")).encode()


@pytest.fixture
def head(location, database):
    """Night n lacks the first n memories, and each has the gap that an erasure leaves."""
    if "://" not in location:
        Path(location).parent.mkdir()
    with database.begin() as connection:
        first_tables(connection)
        (tables := sa.MetaData()).reflect(connection)

        def insert(name, *rows):
            table = tables.tables[name]
            connection.execute(table.insert(), [dict(zip(table.c.keys(), row, strict=True)) for row in rows])
            return rows

        insert("stores", ("k", "s", "secret"))
        previous = "0" * 64
        for night in range(1, NIGHTS + 1):
            when = WHEN.format(night)
            lines = (
                {"scope": "zoë", "id": f"m{n}", "content": f"Takes drug {n:03} daily", "position": n - night}
                for n in range(night, SIZE)
            )
            records = [
                (night, each["position"], "zoë", each["id"], canonical(each).decode())
                for each in lines
                if each["id"] != "m7"
            ]
            rows = [
                insert("snapshots", (night, "k", night, when, when, "native", "latest", True, "[]")),
                insert("records", *records),
                insert("usage", (night, 0, "zoë", "m9", when), (night, 2, "zoë", "m8", None)),
            ]
            seal = hmac.digest(b"secret", canonical(rows), "sha256").hex()
            facts = json.dumps({"snapshot": night, "seals": [["k", "snapshot", night, seal]]})
            entry = (night, 1, when, "ann", "import", "k", None, facts, None, previous)
            previous = hashlib.sha256(canonical(entry)).hexdigest()
            insert("ledger", (*entry, previous))
    return previous


def assert_whole(workspace, head):
    found = workspace.verify(head)
    assert (found.ok, found.unsealed, found.head) == (True, (), head)
    second = workspace.load("s", 2)
    assert second.records.select("id", "position").rows() == [
        (f"m{n}", n - 2) for n in range(2, SIZE) if n != 7
    ]
    assert second.events["id"].to_list() == ["m9", "m8"]


@on_both
def test_it_opens_whole_and_its_seals_hold(location, head, sql):
    assert_whole(Workspace(location), head)
    assert sql("SELECT count(*) FROM versions") == [(SIZE - 2,)]


def test_the_file_shrinks_and_erasure_leaves_no_byte(location, head):
    file, workspace = Path(location), Workspace(location)
    before = file.stat().st_size
    workspace.names()
    assert file.stat().st_size < before * 0.75
    assert file.read_bytes().count(b"drug 009") == 1
    workspace.erase("s", "m9", actor="ann", reason="Asked")
    assert not any(b"drug 009" in path.read_bytes() for path in file.parent.iterdir())
    assert workspace.load("s", 1).events["id"].to_list() == ["m8"]
    assert workspace.verify(head).ok


CHANGES = [
    "UPDATE records SET record = record || ' ' WHERE snapshot_id = 2 AND number = 1",
    "UPDATE records SET record = replace(record, '3}', '03}') WHERE snapshot_id = 2",
    "UPDATE records SET record = replace(record, '3}', '4}') WHERE snapshot_id = 2",
    "UPDATE records SET number = 5 WHERE snapshot_id = 2 AND number = 6",
    "UPDATE records SET memory_id = '' WHERE snapshot_id = 2 AND number = 1",
    "DELETE FROM records WHERE snapshot_id = 2",
    "INSERT INTO records VALUES (2, 999, '', 'z', 'not JSON')",
    "INSERT INTO usage SELECT 2, 1, scope, memory_id, at FROM usage WHERE snapshot_id = 2 AND number = 0",
    "UPDATE records SET record = CAST(record AS BLOB), number = 'x' WHERE snapshot_id = 2 AND number = 1",
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("location", "change"),
    [*(("sqlite", each) for each in CHANGES), ("postgresql", CHANGES[0])],
    indirect=["location"],
)
def test_what_was_tampered_with_before_is_still_reported(location, head, sql, change):
    sql(change)
    found = Workspace(location).verify()
    assert (found.first_bad, found.message.count("snapshot")) == (2, 1)


@on_both
def test_an_interrupted_upgrade_changes_nothing(location, head, dump):
    before, written = dump(), []

    def interrupt(connection, cursor, statement, *_):
        written.append(statement.startswith("INSERT INTO listings"))
        if sum(written) == 3:
            raise KeyboardInterrupt

    with listening("after_cursor_execute", interrupt), pytest.raises(KeyboardInterrupt):
        Workspace(location).names()
    assert dump() == before
    assert_whole(Workspace(location), head)


def test_a_file_that_cannot_be_written_is_read_as_it_is(location, head):
    def refuse_writes(connection):
        """File modes do not bind root, so SQLite is told to do it."""
        if connection.engine.url.database == location:
            connection.connection.driver_connection.execute("PRAGMA query_only = 1")

    before = Path(location).read_bytes()
    with listening("engine_connect", refuse_writes):
        assert_whole(Workspace(location), head)
    assert Path(location).read_bytes() == before


@pytest.mark.parametrize("location", ["postgresql"], indirect=True)
def test_another_role_reads_it_before_the_upgrade_and_keeps_its_rights_after(location, head, sql, dump):
    role, before = f"clerk_{uuid.uuid4().hex}", dump()
    sql(f"CREATE ROLE {role} LOGIN PASSWORD '{role}'")
    try:
        sql(f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}")
        url = sa.make_url(location).set(username=role, password=role)
        theirs = Workspace(url.render_as_string(hide_password=False))
        assert_whole(theirs, head)
        assert dump() == before
        Workspace(location).names()
        theirs.import_store(store_of(memory("a")), "s", actor="ann")
        assert theirs.verify(head).ok
    finally:
        sql(f"DROP OWNED BY {role}")
        sql(f"DROP ROLE {role}")
