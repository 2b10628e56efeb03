"""Rows: a table of text that knows where each row stands in its file, and the metadata in it."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any

import orjson
import polars as pl

from whyforget.model.errors import InputError, Notice
from whyforget.model.exam import Exam
from whyforget.model.record import HIDDEN, MARK_KEY, RECORD, in_metadata
from whyforget.model.times import AsOf
from whyforget.read import files
from whyforget.read.columns import unused_map
from whyforget.read.files import json_or, parse_json

Object = dict[str, Any]
Column = list[Any]
"""A JSON value for each record; None where it has none."""
Columns = dict[str, Column]
"""From record field to its values."""
NESTED = (dict, list, tuple)
Locate = Callable[[int], str]
"""From a row's index to words such as "line 7". Called only for messages."""


@dataclass(frozen=True)
class Rows:
    """Cells of text, with lists and objects as JSON. A reader gives them under the names of record fields."""

    file: str
    cells: pl.DataFrame
    locate: Locate
    skipped: tuple[InputError, ...] = ()
    """Rows that were left out, with `skip_bad_rows`."""
    notices: tuple[Notice, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    """The file's own name for a field, for messages."""
    kept: pl.Series | None = None
    """The indices that they had before some were last left out."""
    exam: Exam | None = None
    default_as_of: AsOf = "latest"

    def place(self, index: int) -> str:
        return f"{self.file}, {self.locate(index)}"

    def noting(self, kind: str, message: str) -> "Rows":
        return replace(self, notices=(*self.notices, Notice(kind, message)))

    def not_mapping(self, fields: Iterable[str], why: str = "its format has fixed fields") -> "Rows":
        return replace(self, notices=self.notices + unused_map(self.file, fields, why))

    def with_columns(self, *columns: pl.Series | pl.Expr, **named: pl.Series | pl.Expr) -> "Rows":
        return replace(self, cells=self.cells.with_columns(*columns, **named))

    def of_user(self, scope: str) -> "Rows":
        """Those that name no user are this one's."""
        if not scope or self.cells.is_empty():
            return self
        given = ["scope"] if "scope" in self.cells.columns else []
        return self.with_columns(scope=pl.coalesce(*given, pl.lit(scope)))

    def at(self, indices: list[int] | pl.Series) -> "Rows":
        kept, locate = pl.Series(indices, dtype=pl.UInt32), self.locate  # not `self`, whose cells can go
        return replace(self, cells=self.cells[kept], locate=lambda index: locate(kept[index]), kept=kept)

    def without(self, faults: Mapping[int, InputError], skip: bool) -> "Rows":
        """Leave out the rows with these faults, or stop at the first."""
        if not faults:
            return self
        skipped = self.skipped + skip_or_raise((faults[index] for index in sorted(faults)), skip)
        return replace(self, skipped=skipped).at([n for n in range(len(self.cells)) if n not in faults])


def numbered(unit: str, numbers: Sequence[int] | pl.Series) -> Locate:
    return lambda index: f"{unit} {numbers[index]}"


def skip_or_raise(faults: Iterable[InputError], skip: bool) -> tuple[InputError, ...]:
    if (found := tuple(faults)) and not skip:
        raise found[0]
    return found


def non_objects(name: str, values: Sequence[Any], locate: Locate) -> dict[int, InputError]:
    """Why each is no record. A parser leaves its error in the place of what it could not read."""
    problem = "this is not a JSON object"
    mend = 'Write each memory as an object, such as {"content": "Ana is vegan"}'
    return {
        at: value if isinstance(value, InputError) else InputError(f"{name}, {locate(at)}", problem, mend)
        for at, value in enumerate(values)
        if not isinstance(value, dict)
    }


def dump_json(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except TypeError:  # integers beyond 64 bits, deep nesting
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def as_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else dump_json(value)


def nested_as_text(column: pl.Series) -> pl.Series:
    encoded = column.to_frame("v").to_struct(column.name).struct.json_encode()
    return encoded.str.strip_prefix('{"v":').str.strip_suffix("}").set(column.is_null(), None)


def cells_of(columns: Mapping[str, Column]) -> tuple[pl.DataFrame, set[int]]:
    """Every value as text, so that none depends on the rows before it; and the rows nested too deeply."""
    too_deep: set[int] = set()
    return pl.DataFrame({name: _texts(name, values, too_deep) for name, values in columns.items()}), too_deep


def _texts(name: str, values: Column, too_deep: set[int]) -> pl.Series:
    # Dumped as JSON, infinity would pass for no value. That is right for an end date, but not for a number.
    if RECORD.get(name) in (pl.Int64, pl.Float64) and (inf in values or -inf in values):
        values = [str(value) if value in (inf, -inf) else value for value in values]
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


def unwrapped(value: Any) -> Any:
    """An object that was saved as text; any other value as it is."""
    return json_or(value, value) if isinstance(value, str) and value.lstrip().startswith("{") else value


def merged_metadata(given: Any, others: Mapping[str, Any]) -> Object:
    given = unwrapped(given)
    kept = dict(given) if isinstance(given, dict) else {} if given in (None, "") else {"metadata": given}
    for key, value in others.items():
        kept[f"record.{key}" if key in kept and kept[key] != value else key] = value
    return kept


def is_marked(value: Any) -> bool:
    return isinstance(value, dict) and value.get(MARK_KEY) == HIDDEN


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


_WORDS = r"^[^\[{]*\p{L}[^\[{]*$"


def with_metadata_signals(rows: Rows) -> Rows:
    """Fill an absent type, topic or importance from the usual metadata key, where its value is usable."""
    if "metadata" not in rows.cells.columns or rows.cells["metadata"].is_null().all():
        return rows
    for name, key in (("type", "type"), ("topic", "category"), ("importance", "importance")):
        value = in_metadata(key)
        number = value.cast(pl.Float64, strict=False)
        usable = number.is_between(0, 1) if name == "importance" else value.str.contains(_WORDS)
        given = [name] if name in rows.cells.columns else []
        rows = rows.with_columns(pl.coalesce(*given, pl.when(usable).then(value)).alias(name))
    return rows
