"""Two mem0 exports and their history: one deletion, one overwrite, one addition and one vanishing."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

FEB, MAR, APR = (datetime(2026, month, 1, tzinfo=UTC) for month in (2, 3, 4))


def remembered(id, text, created=FEB, **more):
    return {"id": id, "memory": text, "hash": "h", "created_at": created, "user_id": "ana", **more}


EXPORTS = {
    "february": [
        remembered("locker", "Uses locker 9"),
        remembered("nuts", "Allergic to walnuts"),
        remembered("home", "Lives in Leeds"),
        remembered("tea", "Likes tea"),
    ],
    "april": [
        remembered("home", "Lives in York", updated_at=MAR),
        remembered("tea", "Likes tea"),
        remembered("cat", "Has a cat", APR),
    ],
}


def dump(memories):
    return json.dumps(
        {"results": EXPORTS[memories] if isinstance(memories, str) else memories}, default=str
    ).encode()


def history():
    rows = [(each["id"], None, each["memory"], "ADD", str(FEB), None) for each in EXPORTS["february"]]
    rows += [
        ("home", "Lives in Leeds", "Lives in York", "UPDATE", str(FEB), str(MAR)),
        ("nuts", "Allergic to walnuts", None, "DELETE", str(FEB), str(MAR)),
    ]
    with closing(sqlite3.connect(":memory:")) as made:
        made.execute("create table history(memory_id, old_memory, new_memory, event, created_at, updated_at)")
        made.executemany("insert into history values (?, ?, ?, ?, ?, ?)", rows)
        made.commit()
        return made.serialize()


def write_files(folder):
    files = {"february.json": dump("february"), "april.json": dump("april"), "history.db": history()}
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return [folder / name for name in files]
