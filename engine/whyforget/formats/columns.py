"""A look at a file's columns before it is loaded, so that the user can say which holds what."""

from dataclasses import dataclass

import polars as pl

from whyforget.formats import native, tables
from whyforget.formats.fields import map_fields
from whyforget.formats.registry import reader_for
from whyforget.formats.rows import dump_json
from whyforget.formats.text.file import File
from whyforget.model.reading import ReadOptions

_SAMPLE_ROWS = 20


@dataclass(frozen=True)
class Preview:
    sample: pl.DataFrame
    """The first rows, as text under the file's own names."""
    mapping: dict[str, str]
    """From field to column, as recognised or chosen. `content` may be missing."""


def preview(file: File, options: ReadOptions) -> Preview | None:
    """None for a format whose fields are fixed."""
    file = file.with_encoding(options.encoding)
    reader = reader_for(file, options)
    if reader in (tables.CSV, tables.TSV, tables.EXCEL, tables.PARQUET):
        lenient = options.model_copy(update={"skip_bad_rows": True})
        sample = tables.store_grid(file, lenient).cells.head(_SAMPLE_ROWS)
    elif reader in (native.JSON_LINES, native.JSON_LIST):
        records = native.first_records(file, options, _SAMPLE_ROWS)
        keys = dict.fromkeys(key for record in records for key in record)
        columns = {key: [_as_text(record.get(key)) for record in records] for key in keys}
        sample = pl.DataFrame(columns, schema=dict.fromkeys(keys, pl.String))
    else:
        return None
    return Preview(sample, map_fields(sample.columns, options.map))


def _as_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else dump_json(value)
