"""The few records that must be at hand to match a log and an exam to a store that is held elsewhere."""

from dataclasses import dataclass

import polars as pl

from whyforget.model.exam import Exam

# Looser than the matching itself, which forgives how an accent is saved, and namespaces.
_KEY = {
    "user": pl.col("scope").str.normalize("NFC").str.extract(r"^[^.]*", 0),
    "key": pl.col("id").str.extract(r"[^/]*$", 0),
}


@dataclass(frozen=True, eq=False)
class Wanted:
    keys: pl.DataFrame

    @classmethod
    def by(cls, logged: pl.DataFrame | None, exam: Exam | None) -> "Wanted":
        """`logged` has `scope` and `id`. A question with no scope is placed by whose ids it names."""
        ids = [id for each in (exam.questions if exam else ()) if each.scope is None for id in each.ids]
        asked = pl.DataFrame({"id": ids}, {"id": pl.String}).select(
            pl.lit(None, pl.String).alias("scope"), "id"
        )
        return cls(pl.concat([asked, *([] if logged is None else [logged])]).select(**_KEY).unique())

    def among(self, records: pl.DataFrame) -> pl.DataFrame:
        if self.keys.is_empty():
            return records.clear()
        anyones = self.keys.filter(pl.col("user").is_null())["key"].implode()
        named = records.with_columns(**_KEY).filter(pl.col("key").is_in(self.keys["key"].implode()))
        named = named.join(self.keys.with_columns(logged=True), list(_KEY), "left", maintain_order="left")
        is_wanted = pl.col("logged") | pl.col("key").is_in(anyones) | (pl.col("scope") == "")
        return named.filter(is_wanted).select(records.columns)
