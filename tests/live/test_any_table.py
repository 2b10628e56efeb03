import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from live_sql import InPostgres, postgres_database
from whyforget import InputError, ReadOptions
from whyforget.model.reading import Upload
from whyforget.sources.opening import source_of
from whyforget_dashboard.read_choices import how_read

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


@pytest.fixture(params=["sqlite", "upload", "postgres"])
def name(request, tmp_path):
    if request.param == "postgres":
        with postgres_database() as url:
            InPostgres(url).sql(AGNO)
            yield url
    else:
        path = sqlite_file(tmp_path / "app.db")
        yield Upload("app.db", path.read_bytes()) if request.param == "upload" else str(path)


def read(name, **options):
    return source_of(name, options=ReadOptions(**options)).read()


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
        source = source_of(url, options=ReadOptions(table="crm.notes"))
        store = source.read()
        assert (store.records["content"].to_list(), store.records["created_at"].null_count()) == (
            ["Hi there"],
            0,
        )
        assert not source.can_mark
        with pytest.raises(InputError, match="only read"):
            source.mark(store.marks.handles, True)


def test_an_upload_is_offered_its_tables(tmp_path):
    upload = Upload("app.db", sqlite_file(tmp_path / "app.db").read_bytes())
    with pytest.raises(InputError) as refused:
        read(upload)
    assert how_read([upload], ReadOptions(), refused.value).choices == {
        "table": ["agno_memories", 'my "notes']
    }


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
def test_a_marked_export_reads_as_an_unmarked_one(export):
    plain, marked = (
        Upload("a.json", json.dumps(export(mark)).encode()) for mark in ({}, {"whyforget": "hidden"})
    )
    assert read(marked).records.to_dicts() == read(plain).records.to_dicts()
