"""JSON Lines that a program wrote: native fields only, each a plain value of its proper type.

Arrow's reader is strict, so what it accepts cannot be misread. Any other file is read record by record
in `native.py`, which forgives more and names the line of a fault.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pyarrow as pa
from pyarrow.json import ParseOptions, ReadOptions, read_json

from whyforget.model.record import RECORD

BLOCK_BYTES = 4 * 2**20

_TYPES = {
    pl.Boolean(): pa.bool_(),
    pl.Int64(): pa.int64(),
    pl.Float64(): pa.float64(),
    RECORD["derived_from"]: pa.list_(pa.string()),
}
_FIELDS = {
    name: _TYPES.get(RECORD[name], pa.string()) for name in RECORD if name not in ("rewordings", "metadata")
}
_STRICT = ParseOptions(explicit_schema=pa.schema(_FIELDS), unexpected_field_behavior="error")
_IN_RANGE = (
    pl.col(pl.Int64).is_between(0, 10**12),
    pl.col(pl.Float64).is_between(0, 1),
    pl.col(RECORD["derived_from"]).list.len() == pl.col(RECORD["derived_from"]).list.drop_nulls().list.len(),
)


def _blocks(data: bytes) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        yield start, end
        start = end


def _cells(block: bytes) -> pl.DataFrame:
    if not block.startswith(b"{"):  # Arrow crashes on a block that opens with null
        raise ValueError("the block does not open with a record")
    table = read_json(pa.BufferReader(block), ReadOptions(False, len(block) + 1), _STRICT)
    given = [name for name in _FIELDS if name == "content" or table[name].null_count < len(table)]
    if len(table) != block.count(b"\n", 0, -1) + 1:
        raise ValueError("a line is not one record")
    return pl.DataFrame(table.select(given))


def read_clean_lines(data: bytes) -> pl.DataFrame | None:
    """A row for each line: flags, numbers and lists typed, the rest as text. None unless all is clean."""
    pool = ThreadPoolExecutor(pl.thread_pool_size())
    try:
        blocks = pool.map(lambda span: _cells(data[span[0] : span[1]]), _blocks(data))
        cells = pl.concat(blocks, how="diagonal", rechunk=True)
    except ValueError:
        return None
    finally:
        pool.shutdown(cancel_futures=True)
    return cells if all(all(cells.select(test.all()).to_numpy().flat) for test in _IN_RANGE) else None
