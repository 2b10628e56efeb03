"""The few records that must be at hand to match a log and an exam to a store that is held elsewhere."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from whyforget.model.store import Store
from whyforget.read.logs import Log
from whyforget.read.pieces import CannotSplitError

# Looser than the matching itself, which forgives how an accent is saved, and namespaces.
_KEY = {
    "user": pl.col("scope").str.normalize("NFC").str.extract(r"^[^.]*", 0),
    "key": pl.col("id").str.extract(r"[^/]*$", 0),
}


@dataclass(frozen=True, eq=False)
class Wanted:
    """The ids that a log or an exam names, by a loose key."""

    keys: pl.DataFrame

    @classmethod
    def by(cls, log: Log | None, asked: Collection[str]) -> "Wanted":
        """`asked` are the ids of questions with no scope, which may be any user's."""
        check_names_memories(log, None)
        anyones = pl.DataFrame({"scope": None, "id": list(asked)}, {"scope": pl.String, "id": pl.String})
        return cls(pl.concat([anyones, *([log.memories_named()] if log else [])]).select(**_KEY).unique())

    def among(self, records: pl.DataFrame) -> pl.DataFrame:
        if self.keys.is_empty():
            return records.clear()
        anyones = self.keys.filter(pl.col("user").is_null())["key"].implode()
        named = records.with_columns(**_KEY).filter(pl.col("key").is_in(self.keys["key"].implode()))
        named = named.join(self.keys.with_columns(logged=True), list(_KEY), "left", maintain_order="left")
        is_wanted = pl.col("logged") | pl.col("key").is_in(anyones) | (pl.col("scope") == "")
        return named.filter(is_wanted).select(records.columns)


def check_names_memories(log: Log | None, store: Store | None) -> None:
    """Ask again with the `store` once it is read, since the log's ids may only number its own rows."""
    if log and log.gives(store) == "messages":
        raise CannotSplitError(
            "the log names no memories, so each message must be searched for among its user's"
        )
    if log and not log.goes_by_ids(store):
        raise CannotSplitError("the log names memories by their text or lines, which must be looked for")
