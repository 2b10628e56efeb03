"""Rows: what a reader hands over, before any value is checked."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import orjson
import polars as pl

from whyforget.model.errors import InputError
from whyforget.model.record import HIDDEN, MARK_KEY, RECORD
from whyforget.read import files
from whyforget.read.files import parse_json

Column = list[Any]
"""A JSON value for each record; None where it has none."""
NESTED = (dict, list, tuple)


@dataclass(frozen=True)
class Rows:
    """Record fields as text (lists and metadata as JSON), and where each row stands in its file."""

    file: str
    cells: pl.DataFrame
    locate: Callable[[int], str]
    """From a row's index to words such as "line 7". Called only for messages."""
    skipped: tuple[InputError, ...] = ()
    """Rows that the reader left out, with `skip_bad_rows`."""
    columns: Mapping[str, str] | None = None
    """The file's own name for a field, for messages."""

    def of_user(self, scope: str) -> "Rows":
        """Those that name no user are this one's."""
        if not scope or self.cells.is_empty():
            return self
        given = ["scope"] if "scope" in self.cells.columns else []
        return replace(self, cells=self.cells.with_columns(scope=pl.coalesce(*given, pl.lit(scope))))

    def place(self, index: int) -> str:
        return f"{self.file}, {self.locate(index)}"

    def without(self, faults: Mapping[int, InputError], skip: bool) -> "Rows":
        """Leave out the rows with these faults, or stop at the first."""
        if not faults:
            return self
        if not skip:
            raise faults[min(faults)]
        kept = [index for index in range(len(self.cells)) if index not in faults]
        skipped = (*self.skipped, *(faults[index] for index in sorted(faults)))
        return Rows(self.file, self.cells[kept], lambda at: self.locate(kept[at]), skipped, self.columns)


def dump_json(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except TypeError:  # integers beyond 64 bits, deep nesting
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def record_fault(place: Callable[[], str], value: Any) -> InputError:
    """Why this is no record. A parser leaves its error in the place of what it could not read."""
    if isinstance(value, InputError):
        return value
    mend = 'Write each memory as an object, such as {"content": "Ana is vegan"}'
    return InputError(place(), "this is not a JSON object", mend)


def cells_of(columns: Mapping[str, Column]) -> tuple[pl.DataFrame, set[int]]:
    """Every value as text, so that none depends on the rows before it; and the rows nested too deeply."""
    too_deep: set[int] = set()
    cells = {name: _as_text(_infinity_spelled(name, values), too_deep) for name, values in columns.items()}
    return pl.DataFrame(cells), too_deep


def _infinity_spelled(name: str, values: Column) -> Column:
    """Dumped as JSON, it would pass for no value. That is right for an end date, but not for a number."""
    if RECORD.get(name) in (pl.Int64, pl.Float64) and (inf in values or -inf in values):
        return [str(value) if value in (inf, -inf) else value for value in values]
    return values


def _as_text(values: Column, too_deep: set[int]) -> pl.Series:
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pl.Series(values, dtype=pl.String)
    if kinds <= {dict, list}:
        with suppress(TypeError):
            dumped = [value if value is None else orjson.dumps(value).decode() for value in values]
            texts = pl.Series(dumped, dtype=pl.String)
            if not (texts.str.count_matches(r"[\[{]") > files.MAX_NESTING).any():
                return texts
    if not kinds <= {str, float, bool}:
        values = [str(value) if type(value) is int else value for value in values]
    if any(issubclass(kind, NESTED) for kind in kinds):
        for index, value in enumerate(values):
            if isinstance(value, NESTED):
                values[index] = "" if _is_too_deep(value) else dump_json(value)
                if not values[index]:
                    too_deep.add(index)
    return pl.Series([dump_json(values)]).str.json_decode(pl.List(pl.String)).explode()


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(files.MAX_NESTING):
        members = (member for item in level for member in (item.values() if isinstance(item, dict) else item))
        if not (level := [member for member in members if isinstance(member, NESTED)]):
            return False
    return True


def merged_metadata(given: Any, others: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(given, str) and given.lstrip().startswith("{"):
        with suppress(InputError):
            given = parse_json(given, "")
    kept = dict(given) if isinstance(given, dict) else {} if given in (None, "") else {"metadata": given}
    for key, value in others.items():
        kept[f"record.{key}" if key in kept and kept[key] != value else key] = value
    return kept


def is_marked(value: Any) -> bool:
    return isinstance(value, dict) and value.get(MARK_KEY) == HIDDEN


def unmarked(value: Any) -> Any:
    return {key: part for key, part in value.items() if key != MARK_KEY} if is_marked(value) else value


def without_marks(metadata: pl.Series) -> pl.Series:
    """The mark says what whyforget did, and is no part of the memory."""
    places = metadata.str.contains(MARK_KEY, literal=True).arg_true()
    if places.is_empty():
        return metadata
    cells = [_cell_without_mark(cell) for cell in metadata[places]]
    return metadata.clone().scatter(places, pl.Series(cells, dtype=pl.String))


def _cell_without_mark(cell: str) -> str | None:
    given = parse_json(cell, "metadata")
    if (kept := _without_mark(given)) == given:
        return cell
    return dump_json(kept) if any(value is not None for value in kept.values()) else None


def _without_mark(value: Any) -> Any:
    """At any depth, for an export may wrap the record. In a table's column, other rows have it empty."""
    if not isinstance(value, dict):
        return value
    return {
        key: _without_mark(part)
        for key, part in value.items()
        if key.rpartition(".")[2] != MARK_KEY or part not in (HIDDEN, None)
    }


def with_metadata_key(metadata: pl.Series, key: str, values: pl.Series) -> pl.Series:
    """With each value that is not null added. Where the key is taken, it becomes `record.<key>`."""
    kept = pl.col("kept")

    def added(name: str) -> pl.Expr:
        pair = pl.struct(pl.col("value").alias(name)).struct.json_encode()
        joined = kept.str.strip_suffix("}") + "," + pair.str.strip_prefix("{")
        return pl.when(kept.str.contains('"', literal=True)).then(joined).otherwise(pair)

    is_taken = kept.str.contains(f"{dump_json(key)}:", literal=True)
    merged = pl.when(is_taken).then(added(f"record.{key}")).otherwise(added(key))
    whole = pl.when(pl.col("value").is_null()).then(kept).otherwise(merged)
    return pl.DataFrame({"kept": metadata, "value": values}).select(metadata=whole).to_series()
