"""What a name in the workspace remembers of its live store, and whether a cap is in effect there."""

import shlex
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import BaseModel, ConfigDict

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions
from whyforget.model.text import cap_label
from whyforget.model.times import day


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
        cap = cap_label(self.policy.cap, self.policy.unit).capitalize()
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
