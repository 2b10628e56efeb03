"""Everything that dated exports and a ledger say about a store, put side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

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
    ledger: pl.DataFrame | None = None
    """As `Workspace.log` gives it."""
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
        """The last moment of which anything is known."""
        dates = [at for export in self.exports for at in (export.taken_at, export.store.latest)]
        if self.ledger is not None:
            dates += self.ledger.select(pl.col("effective_at").max()).row(0)
        return max(filter(None, dates), default=None)

    def latest_for(self, scope: str) -> datetime | None:
        """Where each scope has a calendar of its own, another's later dates must not age this one."""
        if self.exports[-1].store.default_as_of != "latest-per-scope":
            return self.latest
        dates = [export.store.latest_per_scope.get(scope) for export in self.exports]
        if self.ledger is not None:
            dates += self.ledger.filter(scope=scope).select(pl.col("effective_at").max()).row(0)
        return max(filter(None, dates), default=self.latest)

    @cached_property
    def coverage(self) -> str:
        first = self.memories.select(pl.col("created_at").min()).item()
        taken = [export.taken_at for export in self.exports if export.taken_at]
        if not taken:
            return "give no dates"
        return f"cover {day(min([first or taken[0], *taken]))} to {day(self.latest or taken[-1])}"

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
        newest = self.exports[-1].store
        return self.prepare(replace(newest, records=records.select(list(RECORD)), inferred=None))
