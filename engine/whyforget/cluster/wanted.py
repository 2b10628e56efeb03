"""The few records that must be at hand when most of a store is elsewhere, or is not read at all."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from whyforget.read.logs import Log

# Looser than the matching itself, which forgives how an accent is saved, and namespaces.
_KEY = {
    "user": pl.col("scope").str.normalize("NFC").str.extract(r"^[^.]*", 0),
    "key": pl.col("id").str.extract(r"[^/]*$", 0),
}


@dataclass(frozen=True, eq=False)
class Wanted:
    """The ids that a log or an exam names, by a loose key, and all the records of one `scope`."""

    keys: pl.DataFrame
    scope: str | None = None

    @classmethod
    def by(cls, log: Log | None, asked: Collection[str], scope: str | None = None) -> "Wanted":
        """`asked` are the ids of questions with no scope, which may be any user's."""
        anyones = pl.DataFrame({"scope": None, "id": list(asked)}, {"scope": pl.String, "id": pl.String})
        named = pl.concat([anyones, *([log.memories_named()] if log else [])])
        return cls(named.select(**_KEY).unique(), scope)

    def among(self, records: pl.DataFrame) -> pl.DataFrame:
        """Of records with a `row`."""
        is_theirs = pl.col("scope").eq_missing(self.scope)
        if self.keys.is_empty():
            return records.filter(is_theirs)
        anyones = self.keys.filter(pl.col("user").is_null())["key"].implode()
        named = records.select("row", "scope", **_KEY).filter(pl.col("key").is_in(self.keys["key"].implode()))
        named = named.join(self.keys.with_columns(logged=True), list(_KEY), "left")
        named = named.filter(pl.col("logged") | pl.col("key").is_in(anyones) | (pl.col("scope") == ""))
        return records.filter(is_theirs | pl.col("row").is_in(named["row"].implode()))
