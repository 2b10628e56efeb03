"""From a finding to a smaller cap. Nothing is merged or retired until `record_mends` is called."""

from collections.abc import Sequence
from typing import Self

from whyforget.analysis.finding import Finding
from whyforget.analysis.mends import Mend, effect, exam_after, mend_of, together
from whyforget.api.inspecting import Inspecting
from whyforget.api.memo import remembered
from whyforget.api.recording import Recording
from whyforget.model.errors import InputError

__all__ = ["Finding", "Mend", "Mending"]


class Mending(Inspecting, Recording):
    def mend_of(self, finding: Finding) -> Mend | None:
        return mend_of(finding, self.plan())

    @remembered
    def mends(self) -> list[Mend]:
        """Those of every finding that is sure, as far as they fit together."""
        sure = (self.mend_of(finding) for finding in self.health().findings if finding.sure)
        return together(filter(None, sure))

    def mended(self, mends: Sequence[Mend] | None = None) -> Self:
        """This study with the mends, by default all of `mends()`, as what-ifs."""
        mends = self.mends() if mends is None else mends
        events = (*self.what_ifs, *(event for mend in mends for event in mend.events))
        exam = exam_after(self.exam, mends, self.store, self.scope) if self.exam else None
        return self.replace(what_ifs=events, exam=exam)

    @remembered
    def effect_of_mends(self) -> str:
        """What all of `mends()` would do to the room taken and the minimum cap; empty if there is none."""
        if not self.mends():
            return ""
        after = self.mended()
        graded = (self.grading, after.grading) if self.grading and after.grading else None
        return effect(self.plan(), after.plan(), graded, self.target)

    def record_mends(self, mends: Sequence[Mend], *, actor: str, reason: str = "") -> range:
        """Put them in a saved store's ledger. Gives the entries' numbers, each of which can be undone."""
        if self.saved is None:
            raise InputError(self.store.name, "only a store in the workspace has a ledger", "Import it first")
        workspace, name = self.saved.workspace, self.saved.name
        self.catch_up(actor=actor)
        entries = workspace.record_all(
            name, [event for mend in mends for event in mend.events], actor=actor, reason=reason
        )
        if (
            self.store.exam
            and (exam := exam_after(self.store.exam, mends, self.store, self.scope)) != self.store.exam
        ):
            workspace.save(name, exam=exam, actor=actor, reason=reason)
        return entries
