"""The partitions' demotions in the order of one plan, without holding them all at once."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from whyforget.cluster.job import Job, planned
from whyforget.cluster.partitions import Partitions, Surroundings
from whyforget.present.report.exports import DEMOTED, ORDER, PART_ROWS, demotions

# Small enough that a range of users reads little more than its own rows.
_GROUP_ROWS = 10_000


def gather_demotions(partitions: Partitions, job: Job) -> Iterator[pl.DataFrame]:
    """In parts of about `PART_ROWS`, of which there is at least one."""
    with tempfile.TemporaryDirectory(prefix="whyforget-") as folder:
        files: list[Path] = []
        sizes = []
        started = [partitions.workers.start(demote, *call) for call in job.calls(partitions)]
        for file, size in partitions.workers.results(started, "Listing the plan"):
            files.append(Path(folder) / f"{len(files)}.parquet")
            files[-1].write_bytes(file)
            sizes.append(size)
        spooled = pl.scan_parquet(files, glob=False)
        users = pl.concat(sizes).sort("status", "scope")
        users = users.with_columns(part=(pl.col("len").cum_sum() - pl.col("len")) // PART_ROWS)
        for part in users.partition_by("part") if users.height else [users]:
            ranges = [
                (pl.col("status") == status)
                & pl.col("scope").is_between(pl.lit(scopes[0]), pl.lit(scopes[-1]))
                for status in DEMOTED
                if len(scopes := part.filter(status=status)["scope"])
            ]
            yield spooled.filter(pl.any_horizontal(pl.lit(False), *ranges)).collect().sort(ORDER)


def demote(records: pl.DataFrame, around: Surroundings, job: Job) -> tuple[bytes, pl.DataFrame]:
    table, file = demotions(planned(records, around, job).plan), io.BytesIO()
    table.write_parquet(file, row_group_size=_GROUP_ROWS)
    return file.getvalue(), table.group_by("status", "scope").len().cast({"len": pl.Int64})
