"""Untidy fleets drawn from a seed, and what a command makes of one."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import tomli_w

START = datetime(2025, 1, 1, tzinfo=UTC)
TEXTS = [
    "I am allergic to nuts",
    "Remember that I do not eat meat",
    "Always answer in French",
    "Asked about trains",
    "Someone said that the office moved",
    "Prefers tea",
]


def write_lines(path, records):
    path.write_text("".join(f"{json.dumps(each)}\n" for each in records), encoding="utf-8")
    return path


def _time(draw, days=120):
    return (START + timedelta(days=draw.randrange(days))).isoformat()  # whole days, so that many tie


def draw_records(draw, size):
    users = ["ana", "Ana", "bo", "cy", "dée", "team.eve", "team.eve.notes", "=fay"][: draw.randint(2, 8)]
    maybe = {
        "created_at": (0.9, lambda: _time(draw)),
        "last_used_at": (0.2, lambda: _time(draw, 140)),
        "confirmed_at": (0.02, lambda: "2150-01-01T00:00:00+00:00"),
        "expires_at": (0.1, lambda: _time(draw, 300)),
        "type": (0.6, lambda: draw.choice(["semantic", "episodic", "preference", "odd", "rare"])),
        "access_count": (0.4, lambda: draw.randrange(4)),
        "importance": (0.3, lambda: draw.choice([0.2, 0.9])),
        "pinned": (0.08, lambda: True),
        "position": (0.05, lambda: draw.randrange(300)),
        "superseded_by": (0.05, lambda: f"m{draw.randrange(size)}"),
        "state": (0.03, lambda: "archived"),
    }
    records = []
    for number in range(size):
        record = {"scope": draw.choice(users), "content": draw.choice(TEXTS)}
        if draw.random() < 0.7:
            record |= {"id": f"m{number}", "content": f"{record['content']} {draw.randrange(9)}"}
        records.append(
            record | {name: value() for name, (odds, value) in maybe.items() if draw.random() < odds}
        )
    return records


def write_parts(draw, folder, records, *, faulty):
    """Some memories come twice in a part, and some come again, reworded, in another."""
    folder.mkdir()
    parts = [[] for _ in range(draw.randint(1, 4))]
    for record in records:
        home = draw.choice(parts)
        home += [record] * (2 if draw.random() < 0.05 else 1)
        if (other := draw.choice(parts)) is not home and draw.random() < 0.1:
            other.append(record | {"content": "Reworded", "created_at": _time(draw)})
        if faulty and draw.random() < 0.06:
            home.append(record | draw.choice([{"content": "Its id may be taken"}, {"content": " "}]))
    for number, part in enumerate(parts):
        if draw.random() < 0.5:
            write_lines(folder / f"part-{number}.jsonl", part)
        else:
            table = pl.DataFrame(part, infer_schema_length=None)
            table.write_parquet(folder / f"part-{number}.parquet", row_group_size=7)
    if draw.random() < 0.5:
        (folder / "_SUCCESS").touch()
    return folder


def write_exam(draw, path, records):
    named = [each for each in records if "id" in each]
    questions = []
    for number in range(draw.choice([3, 35])):
        memory = draw.choice(named)
        question = {"id": f"q{number}", "text": "What?", "needs": [[memory["id"]]]}
        question["critical"] = draw.random() < 0.05
        if draw.random() < 0.7:
            question["scope"] = memory["scope"]
            if draw.random() < 0.2:
                question["needs"] = [[{"contains": "allergic"}, memory["id"]]]
            if draw.random() < 0.1:
                question["forbids"] = [{"contains": "office moved 3"}]
        questions.append(question)
    rules = [{"id": "diet", "contains": ["eat meat 1"]}] * (draw.random() < 0.3)
    path.write_text(tomli_w.dumps({"question": questions, "must_keep": rules}), encoding="utf-8")
    return str(path)


def write_log(draw, path, records):
    named = [each for each in records if "id" in each] + [{"scope": "nobody", "id": "lost"}]
    searches = []
    for memory in draw.choices(named, k=25):
        search = {"time": _time(draw, 20).replace("2025-01", "2025-05"), "question": "What?"}
        search |= {"memory_ids": [memory["id"]], "hidden_ids": [memory["id"]] * (draw.random() < 0.1)}
        searches.append(search | ({"scope": memory["scope"]} if draw.random() < 0.8 else {}))
    return str(write_lines(path, searches))


def outcome(cli, command, store, *more):
    """The run, and the lines of any file `out.*` that it wrote in the current folder."""
    name, *options = command.split()
    run, written = cli(name, store, *options, *more), []
    for file in Path().glob("out.*"):
        written += file.read_bytes().splitlines()
        file.unlink()
    return run, written
