"""A workspace that is used every night: what asking costs as it ages, and what recording and listing cost."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.processes import Run, process
from benchmarks.synthetic import write_store
from whyforget.model.policy import Policy
from whyforget.model.record import TIME
from whyforget.model.store import Store
from whyforget.read.files import File
from whyforget.read.registry import read_store
from whyforget.read.writing import records_jsonl
from whyforget.workspace.workspace import Workspace

USER_SIZE, CAP = 250, 100
REPLACED, REWORDED, USED = 0.01, 0.002, 0.02
"""The shares of the memories to which this happens each night."""
_TWO_NIGHTS = ("first", "second")
_USER = "user-0"
_STAYS = "stays", "The customer is allergic to penicillin"
_LEAVES = "leaves", "The customer keeps a tortoise called Humphrey"
QUESTIONS = {
    "hit by id": _STAYS[0],
    "hit by words": "allergic penicillin",
    "long gone, by id": _LEAVES[0],
    "long gone, by words": "tortoise Humphrey",
    "miss": "zeppelin xylophone",
}


_WRITE = """
import pathlib, sys
from benchmarks.nightly import write_nights
write_nights(pathlib.Path(sys.argv[1]), int(sys.argv[2]))
"""


def _run(workspace: Path, command: str, *arguments: object) -> Run:
    return process("-m", "whyforget", command, *arguments, "--workspace", workspace, refusal="no memory has")


def nightly_stores(memories: int, folder: Path) -> Iterator[tuple[datetime, Store]]:
    """Each night's export and its date, for ever. One memory always stays, and one is only in the first."""
    write_store(folder / "store.jsonl", memories, max(1, memories // USER_SIZE))
    store = read_store(File.read(folder / "store.jsonl"))
    draw, night, made = np.random.default_rng(2), store.latest, memories
    assert night is not None
    # So that the years to come are past, and no date is taken for a slip.
    night -= (back := timedelta(days=3650))
    records = store.records.with_columns(pl.col("created_at") - back)
    stays, leaves = (
        records.head(1).with_columns(id=pl.lit(id), content=pl.lit(text)) for id, text in (_STAYS, _LEAVES)
    )
    yield night, _listing(store, stays, leaves, records)

    def some(share: float) -> pl.Series:
        return pl.Series(draw.random(records.height) < share)

    while True:
        night += timedelta(days=1)
        now, goes, is_used = pl.lit(night, TIME), some(REPLACED), some(USED)
        number = pl.int_range(made, made + pl.len())
        new = records.filter(goes).with_columns(
            id=pl.format("m{}", number),
            content=pl.col("content").str.replace(r"\d+", number.cast(pl.String)),
            created_at=now,
            access_count=pl.lit(0, pl.Int64),
            last_used_at=pl.lit(None, TIME),
        )
        made += new.height
        changed = records.with_columns(
            content=pl.when(some(REWORDED)).then(pl.col("content") + ", twice").otherwise("content"),
            access_count=pl.col("access_count") + is_used,
            last_used_at=pl.when(is_used).then(now).otherwise("last_used_at"),
        )
        records = pl.concat([changed.filter(~goes), new])
        yield night, _listing(store, stays, records)


def _listing(store: Store, *parts: pl.DataFrame) -> Store:
    return replace(
        store, records=pl.concat(parts, rechunk=True).with_columns(position=pl.int_range(pl.len()))
    )


def build(folder: Path, memories: int, nights: int) -> tuple[Path, Path]:
    """The workspace after its first night and after its last. Each has an import and a pass."""
    first, last = folder / "first.db", folder / "last.db"
    workspace = Workspace(last)
    for night, (at, store) in zip(range(nights), nightly_stores(memories, folder), strict=False):
        workspace.import_store(store, "nightly", actor="benchmark", taken_at=at)
        workspace.apply("nightly", Policy(cap=CAP), actor="benchmark")
        if not night:
            shutil.copy(last, first)
    return first, last


def asking_table(first: Path, last: Path, repeats: int) -> pl.DataFrame:
    """The cheapest of several turns, in which the two nights alternate."""
    rows = []
    for command in ("why", "ask"):
        for question, words in QUESTIONS.items():
            for scope in (("--scope", _USER), ()):
                # Loading a model that this machine remembers would swamp the time.
                asked = (command, "nightly", words, *scope, *["--judge", "words"] * (command == "ask"))
                turns = [[_run(each, *asked).cpu_seconds for each in (first, last)] for _ in range(repeats)]
                rows.append((command, question, bool(scope), *map(min, zip(*turns, strict=True))))
    table = pl.DataFrame(rows, ["command", "question", "scope", "first_night", "last_night"], orient="row")
    return table.with_columns(ratio=pl.col("last_night") / pl.col("first_night"))


def measure_asking(memories: int, nights: int, repeats: int) -> pl.DataFrame:
    """Seconds of CPU for each question, on the last night and on the first."""
    with tempfile.TemporaryDirectory() as folder:
        return asking_table(*build(Path(folder), memories, nights), repeats)


def write_nights(folder: Path, memories: int) -> None:
    for night, (_, store) in zip(_TWO_NIGHTS, nightly_stores(memories, folder), strict=False):
        (folder / f"{night}.jsonl").write_bytes(records_jsonl(store))


def measure_recording(memories: int) -> pl.DataFrame:
    """Two nights' passes against `plan`, in seconds; then `log` against a ledger of one entry, in MB."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        process("-c", _WRITE, folder, memories)  # apart, since a child's peak memory starts at its parent's
        run = partial(_run, Path(folder, "workspace.db"))
        short: dict[str, Run] = {}
        for night in _TWO_NIGHTS:
            run("import", Path(folder, f"{night}.jsonl"), "--name", "nightly")
            short = short or {listing: run(*listing.split(), "nightly") for listing in ("log", "log --json")}
            plan, apply = (run(each, "nightly", "--cap", CAP).cpu_seconds for each in ("plan", "apply"))
            rows.append((f"apply, {night} night", apply, "plan", plan, "s"))
        for listing, yardstick in short.items():
            peak = run(*listing.split(), "nightly").peak_megabytes
            rows.append((listing, peak, "one entry", yardstick.peak_megabytes, "MB"))
    table = pl.DataFrame(rows, ["work", "cost", "yardstick", "its_cost", "unit"], orient="row")
    return table.with_columns(ratio=pl.col("cost") / pl.col("its_cost"))
