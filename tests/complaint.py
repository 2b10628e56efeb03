"""Two invented mem0 exports and their history, for "it forgot my allergy in March"."""

import json
import sqlite3
from contextlib import closing

ALLERGY = "Is allergic to peanuts and carries an EpiPen"
CANARIES = ("CANARY-BEN", "CANARY-NOBODY")


def at(day):
    return f"2026-{day}T09:00:00+00:00"


def item(id, text, created, user="ana", updated=None):
    times = {"created_at": at(created), "updated_at": at(updated or created)}
    return {"id": id, "memory": text, "hash": id, "user_id": user, **times}


def write_files(folder):
    lasting = [item("tea", "Likes green tea", "01-05"), item("job", "Works as a nurse", "02-27")]
    old = [
        *lasting,
        item("nuts", ALLERGY, "01-10"),
        item("dog", "Has a beagle called Pip", "01-20"),
        item("bike", "Cycles to work", "02-01"),
        item("ben1", "CANARY-BEN has an allergy to shellfish", "01-11", "ben"),
    ]
    new = [
        *lasting,
        item("nuts", "Enjoys Thai food", "01-10", updated="03-14"),
        item("move", "Moved to Leeds", "04-20"),
        item("ben2", "CANARY-BEN plays chess", "04-02", "ben"),
    ]
    rows = [(each["id"], None, each["memory"], "ADD", each["created_at"], each["created_at"]) for each in old]
    rows += [
        ("nuts", ALLERGY, "Enjoys Thai food", "UPDATE", at("01-10"), at("03-14")),
        ("dog", "Has a beagle called Pip", None, "DELETE", at("01-20"), at("03-20")),
        ("ben1", old[-1]["memory"], None, "DELETE", at("01-11"), at("03-02")),
        ("x", None, "CANARY-NOBODY allergy to penicillin", "ADD", at("03-03"), at("03-03")),
        ("x", "CANARY-NOBODY allergy to penicillin", None, "DELETE", at("03-03"), at("03-09")),
    ]
    paths = [folder / name for name in ("february.json", "april.json", "history.db")]
    for path, results in zip(paths, (old, new), strict=False):
        path.write_text(json.dumps({"results": results}))
    with closing(sqlite3.connect(paths[2])) as database, database:
        database.execute(
            "create table history (memory_id, old_memory, new_memory, event, created_at, updated_at)"
        )
        database.executemany("insert into history values (?, ?, ?, ?, ?, ?)", rows)
    return paths
