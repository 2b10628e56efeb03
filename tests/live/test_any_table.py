import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from live_sql import InPostgres, postgres_database
from seams.live import choices_for_upload
from whyforget import InputError, ReadOptions, load_store, sync

AGNO = """
create table agno_memories (memory_id varchar primary key, memory json, input varchar, agent_id varchar,
    user_id varchar, topics json, created_at bigint, updated_at bigint);
insert into agno_memories values
    ('a', '"Ana likes the caf\\u00e9"', null, 'bot', 'ana', '["food", "places"]', 1767225600, 1767312000),
    ('b', '"Ben said \\"no\\""', 'no', 'bot', 'ben', 'null', 1767225600, null);
create table "my ""notes" (note text, who text, embedding bytea);
insert into "my ""notes" values ('Cy rides a bike', 'cy', 'abc');
"""


def sqlite_file(path):
    with closing(sqlite3.connect(path)) as link:
        link.executescript(AGNO)
    return path


@pytest.fixture(params=["sqlite", "export", "postgres"])
def name(request, tmp_path):
    if request.param == "postgres":
        with postgres_database() as url:
            InPostgres(url).sql(AGNO)
            yield url
    else:
        yield str(sqlite_file(tmp_path / f"{request.param}.db"))


def read(name, **options):
    """A file that is given a date is read as an export, as an upload is."""
    dated = {name: "2026-02-01"} if str(name).endswith("export.db") else {}
    return load_store(name, options=ReadOptions(dated=dated, **options))


def test_agnos_table_needs_no_map(name):
    assert read(name, table="agno_memories").records[
        "id", "scope", "content", "topic", "created_at"
    ].rows() == [
        ("a", "ana", "Ana likes the café", "food, places", datetime(2026, 1, 1, tzinfo=UTC)),
        ("b", "ben", 'Ben said "no"', None, datetime(2026, 1, 1, tzinfo=UTC)),
    ]


def test_other_columns_are_mapped_and_vectors_left_out(name):
    store = read(name, table='my "notes', map={"content": "note", "scope": "who"})
    assert store.records["scope", "content", "metadata"].rows() == [("cy", "Cy rides a bike", None)]


def test_the_tables_are_named_when_none_or_a_wrong_one_is(name):
    with pytest.raises(InputError, match=r"its tables are 'agno_memories', .* with `table`"):
        read(name)
    with pytest.raises(InputError, match="Perhaps you meant 'agno_memories'"):
        read(name, table="agno_memory")


def test_another_schema_is_read_and_never_marked():
    with postgres_database() as url:
        InPostgres(url).sql(
            "create schema crm; create table crm.notes as select 'Hi there' as text, now() as created"
        )
        records = read(url, table="crm.notes").records
        assert (records["content"].to_list(), records["created_at"].null_count()) == (["Hi there"], 0)
        with pytest.raises(InputError, match="only be read"):
            sync(url, name="bot", cap=1, options=ReadOptions(table="crm.notes"), yes=True)


def test_an_upload_is_offered_its_tables(tmp_path):
    assert choices_for_upload(sqlite_file(tmp_path / "app.db")) == {"table": ["agno_memories", 'my "notes']}


EXPORTS = {
    "native": lambda mark: [
        {"content": "Ana is vegan", "metadata": {"a": 1} | mark},
        {"content": "Hi"} | mark,
    ],
    "chroma": lambda mark: {
        "ids": ["a", "b"],
        "documents": ["Hi", "Ho"],
        "metadatas": [mark or None, {"n": 1} | mark],
    },
    "mem0": lambda mark: {"results": [{"id": "a", "memory": "Hi", "hash": "h", "metadata": mark or None}]},
    "langgraph": lambda mark: [{"namespace": ["ana"], "key": "a", "value": {"diet": "vegan"} | mark}],
}


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_a_marked_export_reads_as_an_unmarked_one(export, tmp_path):
    def records(mark):
        (tmp_path / "a.json").write_text(json.dumps(export(mark)))
        return read(tmp_path / "a.json").records.to_dicts()

    assert records({"whyforget": "hidden"}) == records({})
