"""How files were read, and the options that could make a difference to that."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from whyforget import File, InputError, ReadOptions, Store
from whyforget.model.errors import Notice, arguments_in
from whyforget.model.reading import Upload
from whyforget.model.text import count
from whyforget.read.registry import formats_fitting, preview
from whyforget.read.sqlite import is_database, table_names
from whyforget.read.workbooks import is_workbook, sheet_names
from whyforget.sources.opening import source_of

FIRST_ROWS = 3
_ENCODINGS = (
    *("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp850", "mac_roman", "shift_jis", "euc_jp", "gb18030", "big5", "cp949", "cp874", "koi8_r"),
)
_VALUES: dict[str, Sequence[Any]] = {
    "encoding": _ENCODINGS,
    "date_order": ("dmy", "mdy"),
    "decimal": (".", ","),
    "skip_bad_rows": (True,),
    "group_namespaces": (True,),
}


@dataclass(frozen=True)
class HowRead:
    sentence: str
    """Empty if they could not be read."""
    notices: tuple[Notice, ...]
    rows: pl.DataFrame
    """The first: under the file's own names where its columns can be chosen, else as records."""
    mapping: dict[str, str] | None
    """From field to column; None where the format fixes that."""
    choices: dict[str, Sequence[Any]]
    """Each option that is set or could help, with the values that it could take."""


def how_read(names: Sequence[str | Upload], options: ReadOptions, outcome: Store | InputError) -> HowRead:
    store = outcome if isinstance(outcome, Store) else None
    notices = store.notices if store else ()
    # The readers name an option wherever it would settle a doubt.
    said = [notice.message for notice in notices] if store else [str(outcome)]
    wanted = set(options.model_dump(exclude_defaults=True)).union(*map(arguments_in, said))
    wanted.discard("" if options.skip_bad_rows else "skip_bad_rows")
    if isinstance(outcome, InputError) and _skipping_helps(names, options, outcome):
        wanted.add("skip_bad_rows")
    choices = {option: values for option, values in _VALUES.items() if option in wanted}

    rows, mapping = _first_records(store), None
    for file in (File.read(name) for name in names if isinstance(name, Upload) or Path(name).is_file()):
        with suppress(InputError):
            if is_workbook(file) and len(sheets := sheet_names(file)) > 1:
                choices.setdefault("sheet", sheets)
            if is_database(file) and (options.table or "table" in wanted):
                choices.setdefault("table", table_names(file))
            if file.guessed_encoding:
                choices["encoding"] = _ENCODINGS
            fitting = formats_fitting(file.with_encoding(options.encoding)) if len(names) == 1 else []
            if len(fitting) > 1 or options.format:
                choices["format"] = fitting
            if mapping is None and (seen := preview(file, options)):
                rows, mapping = seen[0].head(FIRST_ROWS), seen[1]
    return HowRead(_sentence(store) if store else "", notices, rows, mapping, choices)


def _skipping_helps(names: Sequence[str | Upload], options: ReadOptions, fault: InputError) -> bool:
    try:
        source_of(*names, options=options.model_copy(update={"skip_bad_rows": True})).read()
    except InputError as error:
        others = arguments_in(error.mend).keys() & _VALUES.keys() - {"skip_bad_rows"}
        return error.args != fault.args and bool(others)
    return True


def _first_records(store: Store | None) -> pl.DataFrame:
    if store is None:
        return pl.DataFrame()
    shown = store.records.head(FIRST_ROWS).select("content", "scope", "id", "created_at", "type", "topic")
    return shown.select(column for column in shown.cast(pl.String) if (column != "").any())


def _sentence(store: Store) -> str:
    users = f" of {count(len(store.scopes), 'user')}" if len(store.scopes) > 1 else ""
    return f"Read {count(len(store), 'memory')}{users}, as {store.format}."
