"""Seeded nights of a small store, whose memories come, go, return, move and are reworded."""

import random
from dataclasses import replace
from datetime import timedelta

import polars as pl

from builders import TODAY, store_of
from whyforget import Policy

USERS = ("ana", "bo", "cy")
THINGS = ("green tea", "a cello", "peanuts", "the night train", "oat milk", "trail shoes", "a tortoise")
START = TODAY - timedelta(days=60)


def exports(seed, nights):
    draw, held, gone, made = random.Random(seed), [], [], 0
    for night in range(nights):
        now = START + timedelta(days=night)
        for _ in range(draw.randint(0, 2) if night else 15):
            born = now - timedelta(days=draw.choice([0, 0, 3, 400 + 40 * night]))
            id, scope, text = f"m{made // 2}", USERS[made % 3], f"Likes {draw.choice(THINGS)}"
            new = {"id": id, "scope": scope, "content": text, "created_at": born.isoformat()}
            held.insert(draw.randint(0, len(held)), new)
            made += 1
        for _ in range(4 if night else 0):
            place, change = draw.randrange(len(held)), draw.randrange(9)
            one, text = held[place], f"Wants {draw.choice(THINGS)}"
            earlier = [
                *one.get("rewordings", []),
                {"content": one["content"], "replaced_at": now.isoformat()},
            ]
            if change < 2:
                gone.append(held.pop(place))
            elif change == 2 and gone:
                held.append(gone.pop(draw.randrange(len(gone))))
            else:
                held[place] = one | draw.choice(
                    [
                        {"content": text},
                        {"content": text},
                        {"content": text, "rewordings": earlier},
                        {"deleted_at": now.isoformat()},
                        {"created_at": now.isoformat()},
                        {"access_count": night, "last_used_at": now.isoformat()},
                    ]
                )
        yield now, [each for each in held if each["scope"] != "cy" or night < nights - 2 or seed % 2]


def fill(ws, seed, nights=12):
    """Store `s`. By the seed, some nights come late, are withdrawn or erased from, or bring a history."""
    draw, stores = random.Random(seed), list(exports(seed, nights))
    if seed % 3 == 1:
        stores.insert(-2, stores.pop(3))
    for number, (at, records) in enumerate(stores, start=1):
        store = store_of(*records)
        if seed % 4 == 3 and number % 5:
            lacking = sorted({f"m{n}" for n in range(12)} - {each["id"] for each in records})
            ended = store_of(
                *(
                    {"id": id, "content": "Had a cello", "deleted_at": START.isoformat()}
                    for id in [*lacking, "x"]
                )
            )
            store = replace(store, records=store.records.vstack(ended.records), format="jsonl+mem0-history")
        ws.import_store(store, "s", actor="ann", taken_at=at)
        if number % 3 == 2:
            ws.apply("s", Policy(cap=3), actor="ann", as_of=START + timedelta(days=number))
        if number % 4 == 0:
            one = draw.choice(ws.load("s").records.to_dicts())
            ws.record("s", draw.choice(["pin", "use"]), one["id"], scope=one["scope"], actor="bob", at=at)
    if seed % 3 == 2:
        ws.withdraw("s", 5, actor="ann", reason="Wrong file")
    if seed % 5 == 4:
        ws.erase("s", "m0", scope="ana", actor="ann", reason="Asked")


def with_uses(store, uses):
    """Each is a user, an id and a time."""
    rows = [{"scope": scope, "id": id, "kind": "use", "at": at} for scope, id, at in uses]
    return replace(store, events=pl.DataFrame(rows, store.events.schema))
