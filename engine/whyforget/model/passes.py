"""What a sync or a restore changed in a live store, or would change."""

from dataclasses import dataclass, field

import polars as pl

from whyforget.model.erasure import Remain
from whyforget.model.errors import Notice
from whyforget.model.notebook import Shown
from whyforget.model.text import count, join_and

CHANGE = pl.Schema(dict.fromkeys(("change", "scope", "id", "content", "status"), pl.String()))
HELD = pl.Schema(dict.fromkeys(("scope", "id", "content", "reason"), pl.String()))
HOLD_REASONS = {
    "safety": "it is a safety fact",
    "critical": "a critical question needs it",
    "correction": "it corrects an older memory that is still visible",
    "last": "it is the last visible memory of its namespace",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Pass(Shown):
    """The outcome of `sync` or `restore`. Unless it was `written`, it says what would change."""

    changes: pl.DataFrame
    """A row for each memory whose `change` is `hidden`, `restored` or `left alone`."""
    holds: pl.DataFrame = field(default_factory=HELD.to_frame)
    """What the plan forgets and the pass keeps visible, each with its `reason`."""
    unread: int = 0
    """How many more marks a restore clears, of records that cannot be read."""
    written: bool = False
    paused: bool = False
    """A whole restore has paused the passes, so this one did nothing."""
    recorded: bool = True
    """False if a restore cleared its marks while the workspace could not be written."""
    guards: tuple[Notice, ...] = ()
    """Reasons to stop. They stop the pass unless it is `forced`."""
    forced: bool = False
    unmarked: tuple[dict[str, str], ...] = ()
    """Memories whose mark something else has removed since it was recorded."""
    setting: str = ""
    """The policy, cap and date of a sync."""
    remains: tuple[Remain, ...] = ()
    """Where the source still holds text that was erased."""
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
    def held(self) -> list[dict[str, str]]:
        """Each with its `scope`, `id` and `reason`."""
        return self.holds.drop("content").to_dicts()

    @property
    def stopped(self) -> bool:
        return bool(self.guards) and not self.forced

    @property
    def sentence(self) -> str:
        if self.paused:
            return "Paused: the cap was taken back, so this pass changes nothing."
        sizes = {"hide": len(self.hidden), "restore": len(self.restored) + self.unread}
        past = {"hide": "hid", "restore": "restored"}
        does = join_and(
            [f"{past[verb] if self.written else verb} {count(n, 'memory')}" for verb, n in sizes.items() if n]
        )
        if self.stopped:
            return f"Stopped by {count(len(self.guards), 'guard')}." + f" The pass would {does}." * bool(does)
        held = f" {count(self.holds.height, 'memory is', 'memories are')} held visible beyond the cap."
        held *= bool(self.holds.height)
        if not does:
            return ("No mark was changed." if self.written else "No mark would change.") + held
        return (f"{does[0].upper()}{does[1:]}." if self.written else f"This would {does}.") + held

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.changes
