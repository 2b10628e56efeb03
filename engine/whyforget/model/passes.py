"""What a sync or a restore changed in a live store, or would change."""

from dataclasses import dataclass

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.notebook import Shown
from whyforget.model.text import count, join_and

CHANGE = pl.Schema(dict.fromkeys(("change", "scope", "id", "content", "status"), pl.String()))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Pass(Shown):
    """The outcome of `sync` or `restore`. Unless it was `written`, it says what would change."""

    changes: pl.DataFrame
    """A row for each memory whose `change` is `hidden`, `restored` or `left alone`."""
    written: bool = False
    guards: tuple[Notice, ...] = ()
    """Reasons to stop. They stop the pass unless it is `forced`."""
    forced: bool = False
    unmarked: tuple[dict[str, str], ...] = ()
    """Memories whose mark something else has removed since it was recorded."""
    setting: str = ""
    """The policy, cap and date of a sync."""
    snapshot: int | None = None
    notices: tuple[Notice, ...] = ()

    def _with(self, change: str) -> list[dict[str, str]]:
        return self.changes.filter(change=change).select("scope", "id").to_dicts()

    @property
    def hidden(self) -> list[dict[str, str]]:
        """Each with its `scope` and `id`."""
        return self._with("hidden")

    @property
    def restored(self) -> list[dict[str, str]]:
        """Each with its `scope` and `id`."""
        return self._with("restored")

    @property
    def left_alone(self) -> list[dict[str, str]]:
        """Those that the agent rewrote or deleted after they were read."""
        return self._with("left alone")

    @property
    def stopped(self) -> bool:
        return bool(self.guards) and not self.forced

    @property
    def sentence(self) -> str:
        sizes = dict(self.changes["change"].value_counts().iter_rows())
        verbs = (
            {"hidden": "hid", "restored": "restored"}
            if self.written
            else {"hidden": "hide", "restored": "restore"}
        )
        does = join_and(
            [f"{verb} {count(sizes[key], 'memory')}" for key, verb in verbs.items() if key in sizes]
        )
        if self.stopped:
            return f"Stopped by {count(len(self.guards), 'guard')}." + f" The pass would {does}." * bool(does)
        if not does:
            return "No mark was changed." if self.written else "No mark would change."
        return f"{does[0].upper()}{does[1:]}." if self.written else f"This would {does}."

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.changes
