"""The fast road for JSON Lines that a program wrote: native fields only, each of its proper type.

One regular expression proves a block clean, after which Polars can read it typed and nothing can be
misread. A file with any other line takes the general road in `objects.py`.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from whyforget.model.record import RECORD

BLOCK_BYTES = 4 * 2**20

# No \ud…: Polars would turn half an emoji into a NUL. A whole one is two such escapes.
_HEX = "[0-9a-fA-F]{2}"
_CODE = rf"(?:[0-9a-cefA-CEF][0-9a-fA-F]|[dD][0-7]|[dD][89abAB]{_HEX}\\u[dD][c-fC-F]){_HEX}"
_ESCAPE = rf'\\(?:["\\/bfnrt]|u{_CODE})'
_STRING = rf'"(?:[^"\\\x00-\x1f]|{_ESCAPE})*"'
_PLAIN = r'"[^"\\\x00-\x1f]*"'
_TYPED = {
    pl.Boolean(): "true|false",
    pl.Int64(): "0|[1-9][0-9]{0,10}",
    pl.Float64(): r"0(?:\.[0-9]+)?|1(?:\.0+)?",
    RECORD["derived_from"]: rf"\[(?:{_PLAIN}(?:, ?{_PLAIN})*)?\]",
}
# Without escapes, which Polars does not restore in an object's keys.
_FLAT_OBJECT = rf'\{{(?:{_PLAIN}|[^{{}}"\n])*\}}'
_FIELDS = [name for name in RECORD if name != "rewordings"]


def _pattern(fields: Sequence[str]) -> str:
    values: dict[str, list[str]] = {}
    for name in fields:
        values.setdefault(
            _FLAT_OBJECT if name == "metadata" else _TYPED.get(RECORD[name], _STRING), []
        ).append(name)
    pair = "|".join(f'"(?:{"|".join(names)})": ?(?:{value}|null)' for value, names in values.items())
    return rf"\A(?:\{{(?:(?:{pair})(?:, ?)?)+\}}\r?(?:\n|\z))+\z"


def _blocks(data: bytes) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + BLOCK_BYTES) + 1 or len(data)
        yield start, end
        start = end


def _typed(block: bytes, fields: Sequence[str]) -> pl.DataFrame:
    scalars = (pl.Boolean, pl.Int64, pl.Float64)
    cells = pl.read_ndjson(
        block, schema={name: RECORD[name] if RECORD[name] in scalars else pl.String for name in fields}
    )
    # Polars reads a list as text and then decodes it faster than it reads it as a list.
    lists = [name for name in fields if name == "derived_from"]
    return cells.with_columns(pl.col(name).str.json_decode(RECORD[name]) for name in lists)


def read_clean_lines(data: bytes) -> pl.DataFrame | None:
    """A row for each line: flags, numbers and lists typed, the rest as text. None unless all is clean."""
    head = data[: 2**16]
    usual = [name for name in _FIELDS if name == "content" or f'"{name}"'.encode() in head]
    attempts = [(fields, _pattern(fields)) for fields in (usual, _FIELDS)]

    def read(span: tuple[int, int]) -> pl.DataFrame:
        block = data[span[0] : span[1]]
        text = pl.Series([block]).cast(pl.String)
        for fields, pattern in attempts:
            if text.str.contains(pattern).item():
                return _typed(block, fields)
        raise pl.exceptions.ComputeError("the block is not clean")

    pool = ThreadPoolExecutor(pl.thread_pool_size())
    try:
        return pl.concat(pool.map(read, _blocks(data)), how="diagonal", rechunk=True)
    except pl.exceptions.PolarsError:
        return None
    finally:
        pool.shutdown(cancel_futures=True)
