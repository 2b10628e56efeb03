"""A cap in effect: its sign-off, what its name remembers, and what a pass changes."""

import shlex
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, NamedTuple

import polars as pl
from pydantic import BaseModel, ConfigDict

from whyforget.model.errors import Notice
from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy
from whyforget.model.previews import Remain
from whyforget.model.reading import ReadOptions
from whyforget.model.text import count, join_and, percent, without_quotes
from whyforget.model.times import day, iso, parse_as_of


class Setup(BaseModel):
    """Where a store and its log are, and how to read them."""

    model_config = ConfigDict(frozen=True)

    address: str | None = None
    """Of a live store, without its password."""
    options: ReadOptions = ReadOptions()
    log: str | None = None
    uses_only: bool = False

    def options_with(self, given: ReadOptions) -> ReadOptions:
        """The remembered options, but for those that were given."""
        chosen = given.model_dump(include=given.model_fields_set)
        return self.options.model_copy(update=chosen | {"map": self.options.map | given.map})


class SearchCount(NamedTuple):
    """The searches that a pass found new in the log. These figures outlive the log's rotation."""

    first: datetime
    last: datetime
    searches: int
    missed: int


@dataclass(frozen=True, kw_only=True)
class Enforcement:
    name: str
    setup: Setup = field(default_factory=Setup)
    policy: Policy | None = None
    """That of the last pass over every user; None before the first."""
    since: datetime | None = None
    """When that policy took effect."""
    sign_off: int | None = None
    """The entry that signs off that very policy, if one stands."""
    target: float | None = None
    """That sign-off's."""
    passes: tuple[datetime, ...] = ()
    """When each pass over every user finished."""
    tallies: tuple[SearchCount, ...] = ()
    """Since the policy took effect."""
    last_pass: datetime | None = None
    """When a pass last finished, if only over one user."""
    as_of: datetime | None = None
    """The date that the last pass ranked by. The next may not go back before it."""
    held: int = 0
    paused: datetime | None = None
    """When a whole restore took the cap back, unless a pass has resumed since."""
    stopped_by: tuple[str, ...] = ()
    """The guards that stopped the last attempt, if it was stopped."""
    last_change: int = 0
    """The newest entry by a pass or a restore."""

    @property
    def in_effect(self) -> bool:
        return self.policy is not None and self.paused is None

    @property
    def sentence(self) -> str:
        if self.paused:
            return f"The cap was taken back on {day(self.paused)}, and passes are paused."
        if self.policy is None or self.since is None:
            return "No cap is in effect for every user." if self.last_pass else "No cap is in effect."
        cap = self.policy.cap_label.capitalize()
        signed = "" if self.sign_off else " Nobody has signed it off."
        return f"{cap} has been in effect since {day(self.since)}, under policy {self.policy.name}.{signed}"

    def if_undone(self, seq: int) -> tuple[Notice, ...]:
        """Undoing a sign-off writes no mark, which someone may expect of it."""
        if seq != self.sign_off or not self.in_effect:
            return ()
        stays = "The cap is still in effect, and its memories stay hidden."
        return (Notice("still-in-effect", f"{stays} To take it back: {self.command('restore')}"),)

    def command(self, verb: str, *more: str) -> str:
        """The command line of a pass or a restore."""
        store = [] if self.setup.address else ["STORE"]
        return shlex.join(["whyforget", verb, *store, "--name", self.name, *more, "--yes"])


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

    changes: pl.DataFrame = field(default_factory=CHANGE.to_frame)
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
        return self.holds.select("scope", "id", "reason").to_dicts()

    def without_text(self) -> "Pass":
        """With the same counts and ids. A note may quote a memory, unless it is one about users."""
        notices = tuple(
            it if it.kind in ("one-user", "left-source") else Notice(it.kind, without_quotes(it.message))
            for it in self.notices
        )
        changes, holds = self.changes.drop("content"), self.holds.drop("content")
        return replace(self, changes=changes, holds=holds, notices=notices)

    @property
    def stopped(self) -> bool:
        return bool(self.guards) and not self.forced

    @property
    def sentence(self) -> str:
        if self.paused:
            return "Paused: the cap was taken back, so this pass changes nothing."
        verbs = ("hid", "restored") if self.written else ("hide", "restore")
        sizes = zip(verbs, (len(self.hidden), len(self.restored) + self.unread), strict=True)
        does = join_and([f"{verb} {count(n, 'memory')}" for verb, n in sizes if n])
        if self.stopped:
            return f"Stopped by {count(len(self.guards), 'guard')}." + f" The pass would {does}." * bool(does)
        held = f" {count(self.holds.height, 'memory is', 'memories are')} held visible beyond the cap."
        held *= bool(self.holds.height)
        if not does:
            return ("No mark was changed." if self.written else "No mark would change.") + held
        return (f"{does[0].upper()}{does[1:]}." if self.written else f"This would {does}.") + held

    _json_fields = (
        *("hidden", "restored", "held", "written", "paused", "left_alone", "unmarked", "unread", "guards"),
        *("snapshot", "sentence", "remains"),
    )

    def _json(self) -> dict[str, Any]:
        return super()._json() | {"problems": self.notices}

    def _table(self) -> pl.DataFrame:
        return self.changes


GateOutcome = Literal["passes", "fails", "not graded", "no exam"]


@dataclass(frozen=True, kw_only=True)
class SignOff:
    """The terms of a sign-off. Two are equal if they would record the same."""

    policy: Policy
    snapshot: int | None
    """None for a live store, until it is saved as it was judged."""
    users: int
    as_of: str | None
    infer: bool
    target: float
    verdict: GateOutcome
    questions: int = 0
    failing: int = 0
    searches: int = 0
    served: float | None = None
    judged_by: tuple[str, ...] = ()
    """What it passes, fails or could not be tried by: "the exam", "the backtest" or both."""
    detail: str = field(default="", compare=False)
    """For the person who signs. It may quote the exam, so it is never recorded."""

    @property
    def needs_reason(self) -> bool:
        return self.verdict in ("fails", "not graded")

    @property
    def _lacks_log(self) -> bool:
        return self.verdict == "not graded" and self.judged_by == ("the backtest",)

    @property
    def outcome(self) -> str:
        """What the cap does, such as "fails the exam"."""
        lack = "its log cannot be used" if self._lacks_log else "the exam cannot be graded"
        untested = {"not graded": lack, "no exam": "no exam or log applies"}.get(self.verdict)
        return f"is untested: {untested}" if untested else f"{self.verdict} {join_and(self.judged_by)}"

    @property
    def sentence(self) -> str:
        return f"{self.policy.cap_label.capitalize()} {self.outcome}."

    def described(self) -> dict[str, str]:
        """What is recorded, in words."""
        policy, when = self.policy, parse_as_of(self.as_of or "latest")
        date = "" if self.as_of is None else f", as of {when if isinstance(when, str) else day(when)}"
        where = "the live store" if self.snapshot is None else f"snapshot {self.snapshot}"
        target = f"target {percent(self.target)}"
        described = {
            "Cap": f"{policy.cap:,} {policy.unit} for each user",
            "Policy": policy.name + (f", picked from {policy.compared}" if policy.compared > 1 else ""),
            "Users": f"{'all ' * (self.users > 1)}{self.users:,} in {where}{date}",
            "Exam": "not graded" if self.verdict == "not graded" and not self._lacks_log else "none",
        }
        if self.questions:
            described["Exam"] = f"{count(self.questions, 'question')}, {target}"
        if self.served is not None:
            searches = count(self.searches, "search", "searches")
            described["Backtest"] = f"{self.served:.1%} of {searches} served, {target}"
        return described

    def facts(self) -> dict[str, Any]:
        """For the chain, which no erasure can reach: figures only."""
        when = parse_as_of(self.as_of or "latest")
        as_of = self.as_of and (when if isinstance(when, str) else iso(when))
        figures = ("snapshot", "users", "infer", "target", "verdict", "questions", "failing", "searches")
        return {name: getattr(self, name) for name in figures} | {"served": self.served, "as_of": as_of}
