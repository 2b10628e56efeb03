"""A look at a file's columns before it is loaded, so that the user can say which holds what."""

from dataclasses import dataclass

import polars as pl

from whyforget.model.reading import ReadOptions
from whyforget.read import native, tables
from whyforget.read.columns import map_fields
from whyforget.read.files import File
from whyforget.read.json_shapes import sample_columns
from whyforget.read.registry import reader_for


@dataclass(frozen=True)
class Preview:
    sample: pl.DataFrame
    """The first rows, as text under the file's own names, with a dotted path for each nested value."""
    mapping: dict[str, str]
    """From field to column, as recognised or chosen. `content` may be missing."""


def preview(file: File, options: ReadOptions) -> Preview | None:
    """None for a format whose fields are fixed."""
    file = file.with_encoding(options.encoding)
    reader = reader_for(file, options)
    if reader in (tables.CSV, tables.TSV, tables.EXCEL, tables.PARQUET, tables.SQLITE):
        lenient = options.model_copy(update={"skip_bad_rows": True})
        grid = tables.store_grid(file, lenient)
        names, columns = grid.cells.columns, tables.sample_of(grid)
    elif reader in (native.JSON_LINES, native.JSON_LIST):
        records = native.first_records(file, options)
        names, columns = [key for record in records for key in record], sample_columns(records)
    else:
        return None
    sample = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return Preview(sample, map_fields(dict.fromkeys(names), options.map))
