"""Stores and tables as bytes, and writing those whole or not at all, and never over what was read.

A new file is its owner's alone, since it may quote memories. One that is replaced keeps its mode.
"""

import io
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.record import RECORD
from whyforget.model.store import Store
from whyforget.model.times import ISO_LAYOUT
from whyforget.read.rows import nested_as_text

FORMULA_START = r"'*(?:\s*[=+\-@]|[\t\r])"
"""What a spreadsheet may run. Apostrophes count too, so that taking one off undoes the guard exactly."""

_END_OF_TIME = datetime(9999, 12, 31, tzinfo=UTC)
_SHEET_ROWS = 1_048_575
_CELL_UNITS = 32_767  # of UTF-16; XlsxWriter counts code points, and lets more through
_TOO_LONG = f"an Excel cell holds at most {_CELL_UNITS:,} characters, and an emoji counts as two"


def record_lines(store: Store) -> pl.Series:
    """Each native record as JSON, with what the source gave: absent and inferred values are left out."""
    if not store:
        return pl.Series(dtype=pl.String)
    records = _with_events(store)
    pairs = [_pair(name) for name in RECORD if records[name].is_not_null().any()]
    line = pl.concat_str(pl.lit("{"), pl.concat_str(pairs, separator=",", ignore_nulls=True), pl.lit("}"))
    return records.lazy().select(line).collect().to_series()


def records_jsonl(store: Store, scope: str | None = None) -> bytes:
    lines = record_lines(store)
    if scope is not None:
        lines = lines.filter(store.records["scope"] == store.one_scope(scope))
    return f"{lines.str.join(chr(10)).item()}\n".encode()


def _with_events(store: Store) -> pl.DataFrame:
    """Records have no room for dated events, so they take on the sum of them."""
    store = store.without_estimates()
    if store.events.is_empty() and not store.uses_logged:
        return store.records
    state = store.at(_END_OF_TIME).sort("row")
    given = [
        pl.when(state[f"{name}_origin"] == "given").then(state[name]).alias(name)
        for name in ("access_count", "type")
    ]
    return store.records.with_columns(
        *given,
        *state.select("last_used_at", "confirmed_at", "superseded_by", "invalid_at", "retired_as"),
        pinned=pl.when(pl.col("pinned").is_not_null() | state["pinned"]).then(state["pinned"]),
    )


def _pair(name: str) -> pl.Expr:
    """`"name":value`, or null where there is no value."""
    value = pl.col(name)
    if name == "metadata":
        is_json = value.str.json_path_match("$").is_not_null()
        wrapped = pl.struct(value).struct.json_encode()
        as_object = pl.when(is_json).then(value.str.replace_all(r"[\r\n]", " ")).otherwise(wrapped)
        return pl.when(value.is_not_null()).then(pl.lit('"metadata":') + as_object)
    if name == "rewordings":
        replaced_at = pl.field("replaced_at").dt.strftime(ISO_LAYOUT)
        value = value.list.eval(pl.element().struct.with_fields(replaced_at))
    elif RECORD[name].is_temporal():
        value = value.dt.strftime(ISO_LAYOUT)
    pair = pl.struct(value).struct.json_encode().str.strip_prefix("{").str.strip_suffix("}")
    return pl.when(pl.col(name).is_not_null()).then(pair)


def _flat(column: pl.Series) -> pl.Series:
    """Only numbers, yes/no and text: times become ISO UTC, and lists JSON."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column
    if column.dtype == pl.Datetime:
        return column.dt.convert_time_zone("UTC").dt.strftime(ISO_LAYOUT)
    return nested_as_text(column) if column.dtype.is_nested() else column.cast(pl.String)


def table_csv(frame: pl.DataFrame, *, header: bool = True) -> bytes:
    """Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    pattern = f"^({FORMULA_START})"
    table = pl.DataFrame([*map(_flat, frame)]).with_columns(pl.col(pl.String).str.replace(pattern, "'${1}"))
    table.columns = pl.Series(frame.columns, dtype=pl.String).str.replace(pattern, "'${1}").to_list()
    file = io.BytesIO()
    # Without the mark Excel misreads UTF-8; without quotes, a semicolon may start a new cell.
    table.write_csv(file, include_bom=header, include_header=header, quote_style="non_numeric")
    return file.getvalue()


def table_xlsx(frame: pl.DataFrame) -> bytes:
    """One sheet, in which text is always a text cell: never a formula, a link or a number."""
    import xlsxwriter

    table = pl.DataFrame([*map(_flat, frame)])
    if table.height > _SHEET_ROWS:
        raise InputError("the table", f"Excel holds at most {_SHEET_ROWS:,} rows", "Save it as CSV")
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})  # same table, same bytes
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, None, book.add_format({"bold": True}))
        plain = book.add_format()
        for row, cells in enumerate([table.columns, *table.iter_rows()]):
            for column, cell in enumerate(cells):
                if not isinstance(cell, str):
                    sheet.write(row, column, cell)
                elif len(cell.encode("utf-16-le")) // 2 > _CELL_UNITS:
                    raise InputError(f"the table, row {row + 1}", _TOO_LONG, "Save it as CSV")
                elif cell.startswith("<r>") and cell.endswith("</r>"):
                    # XlsxWriter would take this for its own markup, and write it unescaped.
                    sheet.write_rich_string(row, column, cell[0], plain, cell[1:])
                else:
                    sheet.write_string(row, column, cell)
        sheet.autofit(480)
    return file.getvalue()


Sources = Iterable[str | Path]
"""Files, and folders whose files, must not be changed."""


def write_file(path: str | Path, data: bytes, sources: Sources = ()) -> None:
    with new_file(path, sources) as file:
        file.write(data)


@contextmanager
def new_file(path: str | Path, sources: Sources = ()) -> Iterator[BinaryIO]:
    with _explained(path):
        given = Path(path)
        if given.exists() and not (given.is_file() or given.is_dir()):
            with given.open("wb") as stream:  # a pipe or a device must not be replaced
                yield stream
            return
        target = given.resolve()
        if target.is_dir():
            raise InputError(str(path), "it is a folder", "Name a file to write")
        if target.exists():
            _refuse_a_source(path, target, sources)
        with _drafts_beside(target) as folder:
            with (draft := Path(folder, target.name)).open("wb") as file:
                yield file
            _set_mode(draft, target)
            draft.replace(target)


@contextmanager
def new_folder(path: str | Path, pattern: str, sources: Sources = ()) -> Iterator[Path]:
    """A folder to fill with files named by the glob `pattern`. One that holds only such files is reused."""
    with _explained(path):
        target = Path(path).resolve()
        _refuse_a_source(path, target, sources)
        earlier = list(target.iterdir()) if target.exists() else []
        if other := next((each for each in earlier if not each.match(pattern) and each.name[0] != "."), None):
            problem = f"it holds other files, such as {other.name}"
            raise InputError(str(path), problem, "Name a new or an empty folder")
        with _drafts_beside(target) as folder:
            yield (draft := Path(folder))
            target.mkdir(0o700, exist_ok=True)
            for file in draft.iterdir():
                _set_mode(file, target / file.name)
            for file in target.glob(pattern):
                file.unlink()
            for file in draft.iterdir():
                shutil.move(file, target)


def check_writable(path: str | Path, sources: Sources = (), pattern: str | None = None) -> None:
    """Refuse now what `new_file`, or with a `pattern` `new_folder`, would refuse later. Nothing is left."""
    given = Path(path)
    if pattern is None and given.exists() and not (given.is_file() or given.is_dir()):
        return  # opening a pipe would end it
    trial = new_folder(path, pattern, sources) if pattern else new_file(path, sources)
    with suppress(_OnlyTryingError), trial:
        raise _OnlyTryingError


class _OnlyTryingError(Exception):
    pass


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"it cannot be written ({error.strerror or error})"
        mend = "Choose a folder that exists and that you may write to"
        raise InputError(str(path), problem, mend) from None


def _refuse_a_source(path: str | Path, target: Path, sources: Sources) -> None:
    places = [place for place in (target, *target.parents) if place.exists()]
    if any(Path(source).exists() and any(map(Path(source).samefile, places)) for source in sources):
        raise InputError(str(path), "it is a source, and sources are never changed", "Choose another name")


def _drafts_beside(target: Path) -> TemporaryDirectory[str]:
    """On the same disk, so that a draft takes its place in one step. Only its owner can look inside."""
    return TemporaryDirectory(".part", ".", target.parent, ignore_cleanup_errors=True)


def _set_mode(draft: Path, target: Path) -> None:
    with suppress(OSError):  # not every disk has modes
        draft.chmod(target.stat().st_mode & 0o777 if target.exists() else 0o600)
