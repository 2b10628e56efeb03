"""A snapshot stores only what changed, and still comes back exactly."""

import random
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from back_ends import on_both
from builders import TODAY, memory, store_of
from nights import with_uses
from whyforget import Workspace

pytestmark = pytest.mark.slow


def nights(rng, size, changes, count):
    """Each night memories come in the middle, go, are reworded and are used, and the log grows."""
    held = [memory(f"m{n}", n % 90, scope=f"u{n % 3}", content=f"Order {n} came late") for n in range(size)]
    log = []
    for night in range(count):
        for change in range(changes if night else 0):
            place = rng.randrange(len(held))
            match change % 4:
                case 0:
                    held.insert(place, memory(f"n{night}-{change}", scope="u0"))
                case 1:
                    del held[place]
                case 2:
                    held[place] = held[place] | {"content": f"Reworded on night {night}"}
                case 3:
                    held[place] = held[place] | {"access_count": night}
        used = rng.sample(held, changes if night else size)
        log += [(each["scope"], each["id"], TODAY + timedelta(night)) for each in used]
        yield list(held), list(log)


def export(rng, records, log, kind):
    if kind == "shuffled":
        records = rng.sample(records, len(records))
    if kind == "renumbered":
        records = [each | {"id": f"message-{n}"} for n, each in enumerate(records)]
        return replace(store_of(*records), format="letta-af")
    return with_uses(store_of(*records), log)


@pytest.mark.parametrize("kind", ["shuffled", "renumbered", "out of date order"])
def test_six_nights_take_little_more_room_than_the_first(location, kind):
    rng, workspace, sizes = random.Random(0), Workspace(location), []
    made = list(enumerate(nights(rng, 1000, 10, 6)))
    for night, held in rng.sample(made, 6) if kind == "out of date order" else made:
        workspace.import_store(export(rng, *held, kind), "s", actor="ann", taken_at=TODAY + timedelta(night))
        sizes.append(Path(location).stat().st_size)
    assert sizes[-1] < 1.3 * sizes[0]


@pytest.mark.parametrize("kind", ["shuffled", "renumbered"])
@on_both
def test_every_snapshot_and_every_version_comes_back(location, kind, sql):
    rng, workspace = random.Random(1), Workspace(location)
    made = rng.sample(list(enumerate(nights(rng, 12, 4, 6))), 6)
    stores = [export(rng, *held, kind) for _, held in made]
    for (night, _), store in zip(made, stores, strict=True):
        workspace.import_store(store, "s", actor="ann", taken_at=TODAY + timedelta(night))
    workspace.withdraw("s", 2, actor="ann", reason="Wrong file")
    for number, store in enumerate(stores, start=1):
        loaded = workspace.load("s", number, withdrawn=True)
        assert_frame_equal(loaded.records, store.records, check_exact=True)
        assert_frame_equal(loaded.events, store.events)
    assert workspace.verify().ok
    assert sql("SELECT count(*) FROM versions") == sql("SELECT count(DISTINCT record) FROM versions")
    if kind == "shuffled":  # where ids last, a preview names the snapshots that hold a memory
        for scope, id in {
            row for store in stores for row in store.records["scope", "id"].rows() if row[0] == "u1"
        }:
            holders = [n for n, store in enumerate(stores, start=1) if id in store.records["id"]]
            assert workspace.erasure_effects("s", id, scope=scope).stores[0].snapshots == holders


def test_a_cut_off_export_costs_no_second_copy(ws, sql):
    whole = ws.load("s")
    ws.import_store(store_of(memory("a")), "s", actor="ann")
    ws.import_store(whole, "s", actor="ann", taken_at=TODAY + timedelta(9))
    assert sql("SELECT stood FROM versions ORDER BY id") == [("1",), *[("1,2,3",)] * 3]


@on_both
def test_any_position_comes_back(location):
    store = store_of(*(memory(id, content='x,"position":5}', metadata={"position": 12}) for id in "abcd"))
    store = replace(store, records=store.records.with_columns(position=pl.Series([0, -4, 2**63 - 1, None])))
    Workspace(location).import_store(store, "s", actor="ann")
    assert_frame_equal(Workspace(location).load("s").records, store.records)
