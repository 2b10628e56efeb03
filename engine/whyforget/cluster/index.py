"""Records which user each row of a store belongs to, so that one user's rows can be read alone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl

from whyforget.cluster.partitions import read_partitions
from whyforget.cluster.wanted import Wanted
from whyforget.cluster.workers import Workers
from whyforget.model.errors import NotAStoreError, Progress
from whyforget.model.record import RECORD, TIME
from whyforget.model.store import CLOCK_SLACK, TIMES, Store
from whyforget.read import files
from whyforget.read.pieces import KEY_FIELDS, CannotSplitError, Piece, Pieces
from whyforget.read.tables import cleaned
from whyforget.read.values import YEAR_LAST, Spelling, read_column, trimmed

_NOT_PLAIN = r"[^0-9A-Za-z_:@/-]|^$"
"""Any other name needs no cleaning."""


class Index:
    """Which rows to read for any user, found in one pass over every row's user, id and dates."""

    def __init__(self, pieces: Pieces, wanted: Wanted, expected: int, progress: Progress | None) -> None:
        """`expected` is about how many rows there are, for the progress."""
        horizon = datetime.now(UTC) + CLOCK_SLACK
        newest = pl.max_horizontal(pl.when(pl.col(name) <= horizon).then(name) for name in TIMES)
        is_postdated = pl.max_horizontal(name for name in TIMES if name != "deleted_at") > horizon
        users: list[pl.DataFrame] = []
        batches, first_rows, done = [], dict[str, int](), 0
        for name, batch in _keys(pieces):
            keys = batch.with_row_index("row", done).with_columns(
                records=pl.lit(1, pl.UInt32), postdated=is_postdated.fill_null(False), last_active=newest
            )
            first_rows.setdefault(name, done)
            batches.append(_listed(keys, wanted))
            users = [_by_user(pl.concat([*users, _by_user(keys)]))]
            done += keys.height
            if progress:
                progress(done / max(expected, done), f"Finding the users in {done:,} rows")
        if not users or users[0]["scope"].to_list() == [""]:
            raise CannotSplitError("it names no users")
        rows = pl.concat(batches)
        # Whether a row repeats another, or clashes with it, only the reader can say.
        identities = rows["identity"].drop_nulls().sort()
        is_twice = pl.col("identity").is_in(identities.filter(identities == identities.shift()).implode())
        self.pieces, self.wanted = pieces, wanted
        self.rows = rows.select("user", "handle", "postdated", pl.col("always") | is_twice.fill_null(False))
        """Each one's `user` as a hash, its `handle`, and whether it is `postdated` and `always` read."""
        self.first_rows = first_rows
        """Of each file that has rows."""
        self.users = users[0]
        """Each `scope`, its first `row`, how many `records` and `postdated` ones, and `last_active`."""

    def read(self, pieces: Pieces, scope: str | None) -> Store:
        """The user's records and those that are wanted, with the whole store's users and dates."""
        user = pl.Series([scope], dtype=pl.String).hash()[0]
        picked = self.rows.with_row_index("row").filter(pl.col("always") | (pl.col("user") == user))
        if not files.fits_memory(picked.height):
            raise CannotSplitError("their rows, with all that repeat or that a log names, are too many")
        read = picked.group_by("user").agg(read=pl.len(), ahead=pl.col("postdated").sum())
        users = self.users.with_columns(user=pl.col("scope").hash()).join(read, "user", "left").fill_null(0)
        unread = users.select(
            "scope", "row", pl.col("records") - pl.col("read"), pl.col("postdated") - pl.col("ahead")
        )
        narrowed = replace(pieces, each=list(self._narrowed(pieces, picked)))
        parts = read_partitions(Workers(), narrowed, replace(self.wanted, scope=scope), unread)
        store, listed = parts.outline, dict(users["scope", "records"].iter_rows())
        if any(size > listed.get(name, 0) for name, size in store.scopes.items()):
            raise CannotSplitError("its users' names cannot be read apart from the rest")
        is_lost = picked.filter("always")["row"].is_in(parts.positions.dropped.implode())
        if is_lost.any() and any(each.kind == "skipped-row" for each in store.notices):
            raise CannotSplitError("a row that bears on every user, such as the newest, cannot be read")
        return store

    def _narrowed(self, pieces: Pieces, picked: pl.DataFrame) -> Iterator[Piece]:
        """For each file, one piece of its picked rows."""
        named = {piece.name: piece for piece in pieces.each}
        starts = picked["row"].search_sorted(
            pl.Series([*self.first_rows.values(), self.rows.height], dtype=pl.UInt32)
        )
        for (name, first), start, end in zip(self.first_rows.items(), starts, starts[1:], strict=False):
            own = picked[start:end].select("handle", place=pl.col("row") - first)
            yield replace(named[name], picked=own, size=0)


def _by_user(rows: pl.DataFrame) -> pl.DataFrame:
    totals = pl.col("row").min(), pl.col("records", "postdated").sum(), pl.col("last_active").max()
    return rows.group_by("scope").agg(totals)


def _listed(keys: pl.DataFrame, wanted: Wanted) -> pl.DataFrame:
    """The rows that are always read give the store's dates, and where the next file's positions start."""
    index, position = pl.int_range(pl.len()), pl.col("position")
    unplaced = pl.when(position.is_null()).then(index)
    highest = pl.col("last_active"), pl.max_horizontal(TIMES), position, unplaced, index
    always = pl.any_horizontal(
        "decisive",
        pl.col("postdated") & pl.col("postdated").is_first_distinct(),
        index.eq_missing(pl.col("created_at").arg_min()),
        *(index.eq_missing(each.arg_max()) for each in highest),
        pl.col("row").is_in(wanted.among(keys)["row"].implode()),
    )
    if wanted.keys.height and keys.select((pl.col("id").is_null() & ~pl.col("decisive")).any()).item():
        raise CannotSplitError("a log or an exam names ids that are made from the memories' text")
    identity = pl.when(pl.col("id").is_not_null()).then(pl.struct("scope", "id").hash())
    return keys.select("handle", "postdated", user=pl.col("scope").hash(), identity=identity, always=always)


def _keys(pieces: Pieces) -> Iterator[tuple[str, pl.DataFrame]]:
    """Batches of the `KEY_FIELDS`, as the reader would read them, each with its file's name.

    A `decisive` row changes how others are read.
    """
    forms: dict[tuple[str, str], set[bool]] = defaultdict(set)
    for piece in pieces.each:
        try:
            for cells in piece.keys():  # noqa: SIM118
                if len(cells["handle"]):
                    yield piece.name, _read_keys(piece, cells, forms)
        except NotAStoreError:
            # A small file in a folder may be about the parts, and none of them.
            if not pieces.in_folder or sum(each.name == piece.name for each in pieces.each) > 1:
                raise


def _read_keys(
    piece: Piece, cells: Mapping[str, pl.Series], forms: Mapping[tuple[str, str], set[bool]]
) -> pl.DataFrame:
    given: dict[str, pl.Series | pl.Expr] = {}
    for field in KEY_FIELDS:
        if field not in cells or (column := cells[field]).null_count() == len(column):
            given[field] = pl.lit(None, RECORD[field])
        elif field not in ("scope", "id"):
            given[field] = _values(piece, field, column)
        elif piece.has_raw_keys:
            given[field] = _names(field, column, forms[piece.name, field])
        else:
            given[field] = trimmed(column)
    # An empty row, or a header that comes again, is no record, and so moves the positions after it.
    is_header = pl.col("scope") == (cells["scope"].name if "scope" in cells else "")
    is_no_record = (pl.all_horizontal(pl.col(KEY_FIELDS).is_null()) | is_header).fill_null(False)
    keys = cells["handle"].to_frame("handle").with_columns(**given)
    return keys.with_columns(
        pl.col("scope").fill_null(piece.scope if piece.has_raw_keys else ""),
        decisive=cells.get("decisive", is_no_record & piece.has_raw_keys),
    )


def _values(piece: Piece, field: str, cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.cast(TIME if field in TIMES else pl.Int64, strict=False)
    if field in TIMES and not piece.options.date_order and cells.str.contains(YEAR_LAST).any():
        raise CannotSplitError("its dates have the year last, and no `date_order` is given")
    return read_column(field, cells, Spelling(piece.options, cells.name, lambda _: piece.name))[0]


def _names(field: str, cells: pl.Series, forms: set[bool]) -> pl.Series:
    """Users or ids, cleaned. `forms` gathers whether those of the file that have a point end in .0."""
    distinct = cells.unique().drop_nulls() if field == "scope" else cells
    odd = distinct.filter(distinct.str.contains(_NOT_PLAIN))
    if odd.is_empty():
        return cells
    forms.update((odd.str.extract(r'^[\s="]*\d+\.(\d+)').drop_nulls() == "0").unique())
    if len(forms) > 1:  # whether 7.0 is 7 would depend on which rows are read
        raise CannotSplitError(f"its {field}s have both forms 7.0 and 7.1")
    names = trimmed(cleaned(field, distinct.str.replace_all("\r\n", "\n", literal=True)))
    return names if distinct is cells else cells.replace(distinct, names)
