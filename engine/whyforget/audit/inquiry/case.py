"""Everything that dated exports and a ledger say about a store, put side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import polars as pl

from whyforget.analysis.exports import DELETED, Export
from whyforget.formats.inference import infer_signals
from whyforget.formats.registry import holds_history
from whyforget.model.record import IDENTITY, RECORD, TIME
from whyforget.model.store import Store
from whyforget.model.text import count, join_and
from whyforget.model.times import day


@dataclass(frozen=True, eq=False)
class Case:
    exports: Sequence[Export]
    """Oldest first."""
    ledger: Callable[[str | None, str | None], pl.DataFrame] | None = None
    """`Workspace.log` for a scope and an id, either of which may be None."""
    prepare: Callable[[Store], Store] = infer_signals
    """Adds the signals that a simulation uses."""

    @cached_property
    def versions(self) -> pl.DataFrame:
        """Each export's records, with its number, its date and the next one's."""
        dates = [export.taken_at for export in self.exports]
        stacked = pl.concat(
            export.store.records.with_columns(
                export=pl.lit(number),
                last_seen=pl.lit(export.taken_at, TIME),
                next_export=pl.lit(following, TIME),
                unowned=(pl.col("scope") == "") & (holds_history(export.store)),
            )
            for number, (export, following) in enumerate(zip(self.exports, [*dates[1:], None], strict=True))
        )
        # A history names no user, but any export that has the id does.
        owners = stacked.filter(~pl.col("unowned")).unique("id", keep="first").select("id", owner="scope")
        return stacked.join(owners, on="id", how="left", maintain_order="left").with_columns(
            scope=pl.when("unowned").then(pl.coalesce("owner", "scope")).otherwise("scope"),
            unowned=pl.col("unowned") & pl.col("owner").is_null(),
        )

    @cached_property
    def memories(self) -> pl.DataFrame:
        """Every memory's last version. One that `vanished` went between `last_seen` and `next_export`."""
        last = self.versions.unique(IDENTITY, keep="last", maintain_order=True)
        return last.with_columns(
            deleted=DELETED, vanished=(pl.col("export") < len(self.exports) - 1) & ~DELETED
        )

    @cached_property
    def wordings(self) -> pl.DataFrame:
        """Replaced texts. Unless `recorded`, one changed between `last_seen` and `replaced_at`."""
        recorded = (
            self.versions.select(*IDENTITY, "rewordings")
            .filter(pl.col("rewordings").list.len() > 0)
            .explode("rewordings")
            .unnest("rewordings")
            .unique(maintain_order=True)
            .with_columns(last_seen=pl.lit(None, TIME), recorded=True)
        )
        following = pl.col("content", "last_seen").shift(-1).over(IDENTITY).name.prefix("next_")
        noticed = (
            self.versions.with_columns(following)
            .filter(pl.col("content") != pl.col("next_content"))
            .select(
                *IDENTITY,
                "content",
                pl.col("next_last_seen").alias("replaced_at"),
                "last_seen",
                recorded=False,
            )
            .join(recorded, on=[*IDENTITY, "content"], how="anti", maintain_order="left")
        )
        return pl.concat([recorded, noticed]).sort("replaced_at", maintain_order=True)

    @cached_property
    def scopes(self) -> list[str]:
        """Memories that name no user make a scope only where there is no other."""
        return self.memories.filter(~pl.col("unowned"))["scope"].unique(maintain_order=True).to_list() or [""]

    @cached_property
    def latest(self) -> datetime | None:
        """The last moment of which the exports know. What is done here later does not move it."""
        dates = [at for export in self.exports for at in (export.taken_at, export.store.latest)]
        return max(filter(None, dates), default=None)

    def latest_for(self, scope: str | None) -> datetime | None:
        """Where each scope has a calendar of its own, another's later dates must not age this one."""
        if scope is None or self.exports[-1].store.default_as_of != "latest-per-scope":
            return self.latest
        dates = [export.store.latest_per_scope.get(scope) for export in self.exports]
        return max(filter(None, dates), default=self.latest)

    def span(self, scope: str | None = None) -> tuple[datetime, datetime] | None:
        """From the first memory to the last moment known; None if nothing has a date."""
        if (latest := self.latest_for(scope)) is None:
            return None
        own = self.memories if latest == self.latest else self.memories.filter(scope=scope)
        first = own.select(pl.col("created_at").min()).item()
        return min(filter(None, [first, self.exports[0].taken_at, latest])), latest

    @property
    def coverage(self) -> str:
        if (span := self.span()) is None:
            return "give no dates"
        return f"cover {day(span[0])} to {day(span[1])}" + " (estimated)" * self.exports[-1].estimated

    @property
    def basis(self) -> str:
        dates = [export.when for export in self.exports[-3:] if export.taken_at]
        parts = [
            count(len(self.exports), "export")
            + (f", {'most recently ' * (len(self.exports) > 3)}of {join_and(dates)}" if dates else "")
        ]
        if any(holds_history(export.store) for export in self.exports):
            parts.append("the source's history")
        return "; ".join([*parts, *([] if self.ledger is None else ["the ledger"])])

    def store_of(self, scope: str) -> Store:
        """One user's memories from every export, those that vanished counting as deleted once missed."""
        wordings = (
            self.wordings.filter(scope=scope)
            .group_by("id")
            .agg(rewordings=pl.struct("content", "replaced_at"))
        )
        records = (
            self.memories.filter(scope=scope)
            .drop("rewordings")
            .join(wordings, on="id", how="left", maintain_order="left")
            .with_columns(
                deleted_at=pl.when("vanished").then("next_export").otherwise("deleted_at"),
                retired_as=pl.when("vanished").then(pl.lit("deleted")).otherwise("retired_as"),
            )
        )
        return self._store(records, self.exports[-1])

    def last_listing(self, memory: dict[str, Any]) -> Store:
        """The memory's user in the last export that has it."""
        listed = self.versions.filter(scope=memory["scope"], export=memory["export"])
        return self._store(listed, self.exports[memory["export"]])

    def _store(self, records: pl.DataFrame, export: Export) -> Store:
        return self.prepare(replace(export.store, records=records.select(list(RECORD)), inferred=None))
