"""`verify` proves snapshots, policies and exams, as well as the chain."""

import hmac
import json
import shutil
import struct
import zlib
from dataclasses import replace
from hashlib import sha256
from itertools import accumulate
from pathlib import Path

import pytest

from back_ends import on_both
from builders import TODAY, exam_in, memory, store_of
from nights import with_uses
from whyforget import Policy, Workspace

RELEASED = Path(__file__).parents[1] / "compatibility/v1/workspace.db"
EXAM = exam_in(b'[[question]]\nid = "q"\ntext = "Which?"\nneeds = [["a"]]\n', "e.toml")


@pytest.fixture
def full(ws, filled):
    """Entry 2 imports snapshot 2 and exam 1, and entry 3 saves policy 1."""

    def fill(ws):
        store = replace(with_uses(store_of(memory("a"), memory("b", 10)), [("", "a", TODAY)]), exam=EXAM)
        ws.import_store(store, "s", actor="ann")
        ws.apply("s", Policy(cap=1), actor="ann")
        assert ws.verify().ok

    return filled(fill)


CHANGES = [
    ("UPDATE versions SET record = record || ' ' WHERE id = 3", "snapshot 1 of s was altered", 1),
    ("UPDATE versions SET scope = 'x' WHERE id = 1", "1 and snapshot 2 of s was altered", 1),
    ("UPDATE versions SET store_key = 'x' WHERE id = 3", "snapshot 1 of s was altered", 1),
    ("UPDATE versions SET stood = '1' WHERE id = 3", "version 3 of s misstates where it stood", None),
    ("DELETE FROM versions WHERE id = 4", "snapshot 1 of s was altered", 1),
    (
        "INSERT INTO versions SELECT 9, key, '', 'z', '{}', '2' FROM stores",
        "9 of s is in no snapshot",
        None,
    ),
    ("INSERT INTO versions VALUES (9, 'x', '', 'z', '{}', '')", "9 of a missing store is in no", None),
    ("DELETE FROM uses", "snapshot 2 of s was altered", 2),
    ("UPDATE uses SET at = NULL", "snapshot 2 of s was altered", 2),
    ("INSERT INTO uses SELECT 2, store_key, scope, 'b', at FROM uses", "use 2 of s is in no", None),
    ("DELETE FROM listings WHERE snapshot_id = 1", "snapshot 1 of s was altered", 1),
    ("UPDATE listings SET positions = versions WHERE snapshot_id = 2", "snapshot 2 of s was altered", 2),
    ("UPDATE listings SET versions = 'x' WHERE snapshot_id = 2", "snapshot 2 of s was altered", 2),
    ("UPDATE listings SET memories = 3 WHERE snapshot_id = 2", "snapshot 2 of s was altered", 2),
    ("UPDATE snapshots SET taken_at = '2020' WHERE id = 2", "snapshot 2 of s was altered", 2),
    ("UPDATE snapshots SET format = 'x' WHERE id = 1", "snapshot 1 of s was altered", 1),
    ("UPDATE snapshots SET number = 7 WHERE id = 1", "snapshot 1 of s was removed", 1),
    ("UPDATE documents SET body = '' WHERE kind = 'policy'", "policy 1 of s was altered", 3),
    ("DELETE FROM documents WHERE kind = 'exam'", "exam 1 of s was removed", 2),
    ("INSERT INTO documents SELECT key, 'exam', 2, '' FROM stores", "exam 2 of s was added", None),
]


def test_a_change_in_the_database_is_named(full, sql, location):
    whole = Path(location).read_bytes()
    for change, said, entry in CHANGES:
        Path(location).write_bytes(whole)
        sql(change)
        found = full.verify()
        assert (found.ok, found.first_bad, said in found.message) == (False, entry, True), change
        assert full.verify(content=False).ok
    assert "not checked" in full.verify(content=False).message


@on_both
def test_an_erasure_renews_the_seals_but_not_a_broken_one(full, sql):
    full.erase("s", "a", actor="ann", reason="Asked")
    assert (full.verify().ok, full.verify().unsealed) == (True, ())
    sql("UPDATE snapshots SET format = 'x' WHERE id = 1")
    full.erase("s", "b", actor="ann", reason="Asked")
    assert full.verify().message == "Broken: snapshot 1 of s was altered after entry 6."


def test_using_an_added_exam_does_not_vouch_for_it(full, sql):
    sql("INSERT INTO documents SELECT store_key, kind, 2, body FROM documents WHERE kind = 'exam'")
    full.sign_off("s", Policy(cap=2), actor="ann", reason="Agreed")
    assert "exam 2 of s was added" in full.verify().message


@on_both
def test_an_auditor_can_recompute_a_seal_from_the_manual(full, sql):
    own = [[*row[:7], bool(row[7]), row[8]] for row in sql("SELECT * FROM snapshots WHERE id = 2")]
    [listing] = sql("SELECT * FROM listings WHERE snapshot_id = 2")

    def listed(packed, query):
        hashes = b""
        for id in accumulate(step for (step,) in struct.iter_unpack("<q", zlib.decompress(packed))):
            [row] = sql(f"SELECT store_key, scope, memory_id, {query} WHERE id = {id}")
            hashes += sha256("".join(f"{len(text.encode())}:{text}" for text in row).encode()).digest()
        return sha256(hashes).hexdigest()

    held = [*listing[:3], *(sha256(packed).hexdigest() for packed in listing[3:])]
    held += [listed(listing[3], "record FROM versions"), listed(listing[7], "at FROM uses")]
    exam = sql("SELECT * FROM documents WHERE kind = 'exam'")
    [(key, secret)] = sql("SELECT key, secret FROM stores")

    def seal(values):
        return hmac.digest(
            secret.encode(), json.dumps(values, separators=(",", ":")).encode(), "sha256"
        ).hex()

    assert json.loads(sql("SELECT facts FROM ledger WHERE seq = 2")[0][0])["seals"] == [
        [key, "snapshot", 2, "2:" + seal([own, held])],
        [key, "exam", 1, seal([exam])],
    ]


def test_the_released_workspace_verifies_and_says_what_is_not_vouched_for(tmp_path):
    ws = Workspace(shutil.copy(RELEASED, tmp_path))
    name, before = ws.names()[0], ws.verify()
    assert before.ok
    assert {f"snapshot 1 of {name}", f"policy 1 of {name}"} <= set(before.unsealed)
    assert "cannot vouch" in before.message
    ws.import_store(store_of(memory("a")), name, actor="ann")
    assert (ws.verify().ok, ws.verify().unsealed) == (True, before.unsealed)
