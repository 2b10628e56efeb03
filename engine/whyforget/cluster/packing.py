"""Values as compressed bytes, whose size Dask knows, and which it can therefore spill to disk in time.

Even a few rows of a frame would keep all the text of the frame that they came from in memory, unseen.
"""

import pickle
from typing import Any

import polars as pl
import pyarrow as pa

from whyforget.model.record import RECORD


def pack(value: object) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, "zstd") as stream:
        pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)
    packed: bytes = sink.getvalue().to_pybytes()
    return packed


def unpack(packed: bytes) -> Any:
    """Only for what `pack` made in this run."""
    return pickle.load(pa.CompressedInputStream(pa.BufferReader(packed), "zstd"))


def without_absent(records: pl.DataFrame) -> pl.DataFrame:
    """A field that no record has would still cost time to pack."""
    return records.drop(name for name in RECORD if records[name].null_count() == records.height)


def with_absent(records: pl.DataFrame) -> pl.DataFrame:
    absent = {name: pl.lit(None, kind) for name, kind in RECORD.items() if name not in records.columns}
    return records.with_columns(**absent).select(*RECORD, pl.exclude(*RECORD))
