"""Each record's `position` among all the files, as reading them one after another would give it."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True, eq=False)
class Positions:
    first_rows: pl.Series
    """Of each file."""
    starts: pl.Series
    """What is added to the positions of each file."""
    dropped: pl.Series
    """In order, the rows that became no record, and so take no position."""

    @classmethod
    def of(cls, first_rows: pl.Series, highest: pl.DataFrame, dropped: pl.Series) -> "Positions":
        """`highest` has, in order, each file's highest `given` position, and its last `row` with none."""
        unmoved = cls(first_rows, pl.zeros(len(first_rows), pl.Int64, eager=True), dropped.sort())
        filled = unmoved._counted(highest["row"].fill_null(first_rows))
        last = highest.select(pl.max_horizontal("given", pl.when(pl.col("row").is_not_null()).then(filled)))
        return cls(first_rows, (last.to_series() + 1).cum_sum().shift(fill_value=0), unmoved.dropped)

    def _file(self, rows: pl.Series) -> pl.Series:
        return self.first_rows.search_sorted(rows, "right") - 1

    def _counted(self, rows: pl.Series) -> pl.Series:
        def records_before(row: pl.Series) -> pl.Series:
            return row.cast(pl.Int64) - self.dropped.search_sorted(row)

        return records_before(rows) - records_before(self.first_rows).gather(self._file(rows))

    def given_to(self, records: pl.DataFrame) -> pl.DataFrame:
        rows = records["row"]
        own = records["position"].fill_null(self._counted(rows))
        return records.with_columns(position=own + self.starts.gather(self._file(rows)))
