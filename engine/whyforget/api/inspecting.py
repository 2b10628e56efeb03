"""What a store holds, and what is wrong with it."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from whyforget.analysis import inspection
from whyforget.analysis.duplicates import merge_effect
from whyforget.analysis.finding import Finding
from whyforget.analysis.health import TITLES, check_health
from whyforget.analysis.health_basis import suggestion
from whyforget.analysis.safety import not_covered
from whyforget.analysis.safety_suggestions import suggested_safety_facts
from whyforget.analysis.secrets import earlier_secrets
from whyforget.api.asking import Asking
from whyforget.api.memo import for_every_cap, for_every_policy, remembered
from whyforget.formats.writing import records_jsonl
from whyforget.model.notebook import Shown
from whyforget.model.text import count
from whyforget.policy.scorer import TERM
from whyforget.recall.hybrid import DEFAULT_MODEL


@dataclass(frozen=True, repr=False)
class Health(Shown):
    """What is wrong with a store, most serious first."""

    findings: list[Finding]
    merge: str | None
    """What merging the duplicates would gain."""
    not_covered: str | None = None
    """A caution, if the checks do not know the store's language."""

    def by_kind(self) -> Iterator[tuple[str, str, list[Finding]]]:
        """Each kind that was found, with its title and its findings."""
        for kind, title in TITLES.items():
            if alike := [finding for finding in self.findings if finding.kind == kind]:
                yield kind, title, alike

    @property
    def sentence(self) -> str:
        if self.not_covered:
            return (
                f"{self._found() if self.findings else 'No findings, but no all-clear.'} {self.not_covered}"
            )
        return self._found()

    def _found(self) -> str:
        if not self.findings:
            return "No health check finds fault with this store."
        worst, *others = (title for _, title, _ in self.by_kind())
        if not others:
            return f"One thing to look at: {worst.lower()}."
        return f"{worst}, and {count(len(others), 'other thing')} to look at."

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        rows = [(finding.kind, finding.message, finding.mend) for finding in self.findings]
        return pl.DataFrame(rows, ["kind", "message", "mend"], orient="row")


class Inspecting(Asking):
    @remembered
    def inspect(self) -> inspection.Inspection:
        """How many memories there are, and which signals they really have."""
        return inspection.inspect(self.plan())

    @remembered
    def health(self, *, hybrid: bool = False) -> Health:
        """Conflicts, secrets, safety facts at risk and more. With `hybrid`, a model suggests more."""
        plan = self.plan()
        findings = [*check_health(plan), *(suggested_safety_facts(plan, DEFAULT_MODEL) if hybrid else ())]
        if self.saved or any(notice.kind == "earlier-exports" for notice in self.store.notices):
            runs = self.case(self.scope).runs
            runs = runs if self.scope is None else runs.filter(scope=self.scope)
            findings += earlier_secrets(runs, plan.memories)
            findings.sort(key=lambda finding: finding.kind != "secret")
        return Health(findings, merge_effect(plan, self.exam), not_covered(plan.memories["content"]))

    def inferred(self) -> pl.DataFrame:
        """Each signal that was inferred from wording, with the rule and the words that it matched."""
        return inspection.inferred_signals(self.ranking.memories)

    @for_every_policy
    def labels(self) -> dict[str, list[str]]:
        """The commonest `topics` and `types`."""
        return inspection.labels_in(self.ranking.memories)

    def idle_weights(self) -> dict[str, str]:
        """The signal weights that can change nothing here, each with the reason."""
        idle, memories = {}, self.ranking.memories
        for signal, _ in self.policy.salience:
            if TERM + signal not in memories.columns:
                idle[signal] = "not weighed by this policy"
            elif inspection.weight_is_idle(memories, signal):
                idle[signal] = "absent from this store"
        return idle

    @for_every_cap
    def suggestion(self) -> tuple[str, str] | None:
        """A policy with more to go on than this one has, and why."""
        return suggestion(self.ranking)

    def native_records(self) -> bytes:
        """The store, or its scope, as JSON Lines."""
        return records_jsonl(self.store, self.scope)
