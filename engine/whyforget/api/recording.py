"""Saving a study to the workspace."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from whyforget.api.loading import with_signals
from whyforget.api.setting import Setting
from whyforget.model.errors import InputError
from whyforget.model.exam import Exam
from whyforget.model.policy import Policy
from whyforget.model.settings import differences
from whyforget.model.store import Store
from whyforget.model.text import cap_label, count, join_and
from whyforget.sources.saved import open_workspace

if TYPE_CHECKING:
    from whyforget.audit.workspace import Imported, Workspace


@dataclass(frozen=True)
class Written:
    snapshots: tuple["Imported", ...]
    sentence: str


def _described(policy: Policy) -> str:
    return f"{policy.name} at {cap_label(policy.cap, policy.unit)}"


class Recording(Setting):
    def save(
        self,
        name: str,
        *,
        actor: str,
        workspace: "str | Path | Workspace | None" = None,
        reason: str = "",
        taken_at: datetime | None = None,
        with_policy: bool = True,
        as_one: bool = False,
    ) -> Written:
        """Save the store, its exam and its policy. What-ifs are not saved.

        Each export becomes a snapshot, the newest dated `taken_at`; `as_one` makes one of them all.
        A store that is there under this name already has only its exam and policy saved.
        """
        if workspace is None or isinstance(workspace, str | Path):
            workspace = self.saved.workspace if self.saved and not workspace else open_workspace(workspace)
        stores = (
            [(self.store, taken_at)] if as_one else [] if self._is(name, workspace) else self._dated(taken_at)
        )
        snapshots = tuple(
            workspace.import_store(
                replace(store, exam=self.exam), name, actor=actor, taken_at=when, reason=reason
            )
            for store, when in stores
        )
        with_policy = with_policy and self.policy != (workspace.saved_policy(name) or Policy())
        policy = self.policy if with_policy else None
        wrote = workspace.save(name, policy=policy, exam=self.exam, actor=actor, reason=reason)
        parts = [f"the policy, {_described(self.policy)}"] if with_policy else []
        if snapshots:
            sentence = f"Saved {count(len(snapshots), 'snapshot')} as {name}."
            sentence += f" It opens with {parts[0]}." if parts else ""
            sentence += " Erased memories were left out." if any(each.left_out for each in snapshots) else ""
        elif wrote:
            parts = ["the exam", *parts] if self.exam != self.store.exam else parts
            sentence = f"Saved {join_and(parts or ['the exam'])}."
        else:
            sentence = f"Nothing new to save: {name} is as it was."
        return Written(snapshots, sentence)

    def policy_at_stake(self, name: str, workspace: "Workspace") -> str:
        """Which policy `save` would replace, for someone to agree to; empty if no one need be asked."""
        standing = workspace.saved_policy(name) if name in workspace.names() else None
        if standing is None or standing == self.policy:
            return ""
        set_by = workspace.log(name).filter(
            pl.col("kind").is_in(["apply", "save", "sign-off"]), ~pl.col("undone")
        )
        set_by = set_by.drop_nulls("policy_version")
        kinds = set_by.filter(pl.col("policy_version") == pl.col("policy_version").last())["kind"].to_list()
        how = "signed-off" if "sign-off" in kinds else "applied" if "apply" in kinds else "saved"
        if how == "saved" and self._is(name, workspace):
            return ""
        others = differences(self.policy, standing).keys() - {"name", "cap", "unit"}
        more = f", and differs in {count(len(others), 'other setting')}" if others else ""
        return (
            f"The {how} policy of {name} is {_described(standing)}. Yours is {_described(self.policy)}{more}."
        )

    def exam_at_stake(self, name: str, workspace: "Workspace") -> str:
        """Which exam of another store `save` would replace; empty if none."""
        if self.exam is None or self._is(name, workspace) or name not in workspace.names():
            return ""
        theirs: Exam | None = workspace.load(name).exam
        if theirs is None or theirs.fingerprint == self.exam.fingerprint:
            return ""
        return f"Your exam ({self.exam.size}) will replace that of {name} ({theirs.size})."

    def _is(self, name: str, workspace: "Workspace") -> bool:
        return self.saved is not None and (self.saved.name, self.saved.workspace.place) == (
            name,
            workspace.place,
        )

    def _dated(self, taken_at: datetime | None) -> list[tuple[Store, datetime | None]]:
        *earlier, newest = self.memo("exports", self.source.exports)
        if earlier and taken_at is None:
            taken_at = max(filter(None, [newest.taken_at, newest.store.latest]), default=None)
        elif earlier and earlier[-1].taken_at and taken_at < earlier[-1].taken_at:
            problem = f"it is before the previous export, of {earlier[-1].when}"
            raise InputError("The date", problem, "Choose a later date, or none")
        store = with_signals(newest.store, self.options.model_copy(update={"infer": False}), self.log)
        return [*((export.store, export.taken_at) for export in earlier), (store, taken_at)]
