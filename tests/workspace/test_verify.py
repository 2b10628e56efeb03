import hashlib
import json
from pathlib import Path

import pytest
import sqlalchemy as sa

from back_ends import on_both
from whyforget import InputError, Policy

HASHED = [
    "seq",
    "version",
    "at",
    "actor",
    "kind",
    "store_key",
    "memory_key",
    "facts",
    "commitment",
    "previous",
]


@pytest.fixture
def chain(ws, filled):
    """1 import, 2 pin, 3 apply, 4 to 7 decisions, 8 unpin, 9 undo."""

    def fill(ws):
        ws.record("s", "pin", "c", actor="Zoë", reason="Needed")
        ws.apply("s", Policy(cap=2), actor="ann")
        ws.undo("s", ws.record("s", "unpin", "c", actor="ann"), actor="ann")
        assert (ws.verify().ok, ws.verify().entries) == (True, 9)

    return filled(fill)


def documented_hash(row):
    return hashlib.sha256(json.dumps(list(row), separators=(",", ":")).encode()).hexdigest()


@on_both
def test_an_auditor_can_check_the_chain_from_the_manual(chain, sql):
    for characters in (range(1, 0x7F), [0x7F], [*range(0x80, 0x100), 0x2028, 0x1F600]):
        chain.record("s", "use", "a", actor="ann" + "".join(map(chr, characters)))
    previous = "0" * 64
    for *row, hash in sql(f"SELECT {', '.join(HASHED)}, hash FROM ledger ORDER BY seq"):
        assert (row[-1], documented_hash(row)) == (previous, hash)
        previous = hash
    assert chain.head() == previous


@on_both
def test_it_names_the_entry_whichever_column_was_altered(chain, sql, database):
    columns = [column["name"] for column in sa.inspect(database).get_columns("ledger")]
    assert {*HASHED, "hash"} <= set(columns)
    for column in columns[1:]:
        [(was,)] = sql(f"SELECT {column} FROM ledger WHERE seq = 2")
        update = f"UPDATE ledger SET {column} = :value WHERE seq = 2"
        sql(update, value=was + (1 if isinstance(was, int) else " "))
        found = chain.verify()
        assert (found.ok, found.first_bad) == (False, 2), column
        sql(update, value=was)
    assert chain.verify().ok


CHANGES = [
    ("DELETE FROM ledger WHERE seq IN (3, 6)", 3),
    ("DELETE FROM ledger WHERE seq = 1", 1),
    ("UPDATE ledger SET seq = 20 WHERE seq = 5", 5),
    ("UPDATE ledger_details SET words = '{}' WHERE seq = 2", 2),
    ("UPDATE ledger_details SET salt = 'x' WHERE seq = 2", 2),
    ("DELETE FROM ledger_details WHERE seq = 2", 2),
    ("INSERT INTO ledger_details VALUES (3, 'x', '{}')", 3),
    ("UPDATE memory_keys SET memory_id = 'a' WHERE memory_id = 'c'", 2),
    ("UPDATE memory_keys SET scope = 'x' WHERE memory_id = 'c'", 2),
    ("DELETE FROM memory_keys WHERE memory_id = 'c'", 2),
]


def test_it_names_the_first_altered_or_missing_entry(chain, sql, location):
    whole = Path(location).read_bytes()
    for change, first_bad in CHANGES:
        Path(location).write_bytes(whole)
        assert sql(change)
        found = chain.verify()
        assert (found.ok, found.first_bad) == (False, first_bad), change
        assert f"entry {first_bad} " in found.message


def test_only_a_kept_head_catches_a_cut_off_chain(chain, sql):
    head = chain.head()
    sql("DELETE FROM ledger WHERE seq = 9")
    assert (chain.verify().ok, chain.verify(head).ok) == (True, False)


def test_only_a_kept_head_catches_a_rewritten_chain(chain, sql):
    head, previous = chain.head(), "0" * 64
    sql("UPDATE ledger SET actor = 'eve' WHERE seq = 2")
    for row in sql(f"SELECT {', '.join(HASHED[:-1])} FROM ledger ORDER BY seq"):
        new = documented_hash([*row, previous])
        sql(
            "UPDATE ledger SET previous = :old, hash = :new WHERE seq = :seq",
            old=previous,
            new=new,
            seq=row[0],
        )
        previous = new
    assert (chain.verify().ok, chain.verify(head).ok) == (True, False)


def test_entries_after_a_kept_head_are_fine(chain):
    head = chain.head()
    chain.record("s", "use", "a", actor="ann")
    assert chain.verify(head).ok
    with pytest.raises(InputError):
        chain.verify(head[:10])
