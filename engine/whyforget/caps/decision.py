"""One cap to defend, in sentences that can be repeated. They quote no memory and no question."""

from functools import cached_property
from typing import Any

import polars as pl

from whyforget.caps.grading import passes_at, some_cap_passes, why_it_fails
from whyforget.caps.sweep import Sweep, correction_note
from whyforget.model.exam import NO_LANGUAGE_MODEL
from whyforget.model.text import amount, count, percent, quote
from whyforget.policy.ranking import Ranking

_CERTIFICATE_ASSUMPTIONS = (
    "The certificate assumes that the sampled questions were drawn independently from what will be asked, "
    "that the policy was not tuned on them, and that the store stays like today's.",
    "It covers these users pooled: not each user, and not new users.",
    "A retrieval log omits what was already forgotten, so questions taken from one flatter the cap.",
)
_MENDS = {
    "faded": "Pin, protect or confirm it, or lengthen its type's half-life.",
    "retired": "Point the question at the memory that replaced it, or remove the question.",
    "missing": "Correct the id, words or user in the exam, or store the fact.",
    "conflict": "Supersede the forbidden memory, or pin the needed one so that it ranks higher.",
}


def for_whom(ranking: Ranking) -> str:
    """Names the user if the store has others, for whom the cap may be too small."""
    if ranking.scope is None or len(ranking.store.scopes) == 1:
        return ""
    return f" for {quote(ranking.scope)} alone"


def assumptions(is_certified: bool) -> tuple[str, ...]:
    return (NO_LANGUAGE_MODEL, *_CERTIFICATE_ASSUMPTIONS * is_certified)


class Decision(Sweep):
    """The `cap` to set, None if no cap passes, with a `sentence` that says so and the grounds for it."""

    @cached_property
    def cap(self) -> int | None:
        """The recommended cap, raised to the certified one where that is higher and still passes."""
        recommended, certified = self.recommended_cap, self.certified_cap
        is_raised = recommended and certified and certified > recommended and self.meets(certified)
        return certified if is_raised else recommended

    def _sized(self, cap: int) -> str:
        return amount(cap, self.policy.unit)

    @property
    def answer(self) -> str:
        whom = for_whom(self.grading.ranking)
        if self.cap is not None:
            return f"Set the cap to {self._sized(self.cap)}{whom}."
        why = "every cap that keeps what is needed also keeps something forbidden"
        if lost := self.grading.questions.filter(~some_cap_passes()).height:
            why = f"{count(lost, 'question')} cannot be saved by any cap"
        return f"No cap passes this exam{whom}: {why}."

    @property
    def basis(self) -> str:
        """Where the cap comes from; empty if there is none."""
        if self.cap is None or self.minimum_cap is None:
            return ""
        margin = f"a margin of {percent(self.margin)}"
        if self.recommended_note:
            margin = "as much margin as the exam allows"
        basis = f"That is the minimum, {self._sized(self.minimum_cap)}, plus {margin}."
        if self.cap != self.recommended_cap:
            basis = "That is the certified cap, which is above the minimum with its margin."
        if self.cap > (full := self.grading.ranking.full_cap):
            basis += f" A cap of {self._sized(full)} evicts nothing today, so the rest is room for growth."
        return basis

    @property
    def sentence(self) -> str:
        return f"{self.answer} {self.basis}".strip()

    @property
    def minimum_sentence(self) -> str:
        critical, tests = int(self.grading.questions["critical"].sum()), []
        if critical:
            few = {1: "the critical question", 2: "both critical questions"}
            tests.append(few.get(critical, f"all {critical:,} critical questions"))
        if others := self.grading.questions.height - critical:
            tests.append(f"at least {percent(self.target)} of the {count(others, 'sampled question')}")
        keeps = f"keeps the evidence for {' and '.join(tests)}"
        if self.minimum_cap is None:
            return f"There is no minimum cap: none {keeps}."
        return f"The minimum cap is {self._sized(self.minimum_cap)}: the smallest that {keeps}."

    @property
    def certificate_sentence(self) -> str:
        if self.certified_cap is None:
            return f"There is no certified cap. {self.certificate.reason}"
        sample = count(self.certificate.sampled, "sampled question")
        return (
            f"The certified cap is {self._sized(self.certified_cap)}: going by {sample}, "
            f"we are {percent(self.confidence)} sure that it keeps the evidence for at least "
            f"{percent(self.target)} of questions that nobody has tested."
        )

    @property
    def correction(self) -> str:
        """What picking the policy from several has cost the certificate; empty if it was not so picked."""
        compared = self.policy.compared
        return correction_note(self.target, self.confidence, compared) if compared > 1 else ""

    @property
    def assumptions(self) -> tuple[str, ...]:
        return assumptions(self.certified_cap is not None)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        cap, certified, said = self.cap, self.certified_cap, [self.recommended_note]
        if certified and (failed := self.grading.questions.filter("critical", ~passes_at(certified)).height):
            fails = count(failed, "critical question")
            said.append(f"The certified cap alone, {self._sized(certified)}, fails {fails}.")
        if cap and certified and cap < certified:
            why = "the certified cap makes a forbidden memory retrievable"
            said.append(f"A cap of {self._sized(cap)} is not certified: {why}.")
        if cap and (failed := self.grading.failures(cap).height):
            fails = count(failed, "sampled question")
            said.append(f"The target tolerates {fails} that a cap of {self._sized(cap)} still fails.")
        return tuple(filter(None, said))

    def breaking_points(self) -> pl.DataFrame:
        """Each question that some cap passes, critical ones first, with the memory whose loss breaks it."""
        savable = self.grading.questions.filter(some_cap_passes())
        return savable.sort("critical", "needs_cap", descending=True, maintain_order=True)

    def unsavable(self) -> pl.DataFrame:
        """The questions that fail at every cap, each with its `reason`, a clause `because`, and a `mend`."""
        lost = self.grading.questions.filter(~some_cap_passes())
        because = [why_it_fails(question, question["needs_cap"] or 1) for question in lost.to_dicts()]
        reason = pl.col("reason").fill_null("conflict")
        mend = reason.replace_strict(_MENDS, return_dtype=pl.String)
        lost = lost.with_columns(reason, because=pl.Series(because, dtype=pl.String), mend=mend)
        return lost.sort("critical", descending=True, maintain_order=True)

    def costs(self) -> pl.DataFrame:
        """For each cap of note, the questions that pass and the estimated tokens that stay retrievable."""
        ranking = self.grading.ranking
        caps = {"current": self.policy.cap, **self._caps, "nothing evicted": ranking.full_cap}
        rows = [
            (name, cap, self.curve.filter(pl.col("cap") <= cap)["passed"][-1], ranking.demand.kept(cap)[1])
            for name, cap in caps.items()
            if cap is not None
        ]
        table = pl.DataFrame(rows, ["name", "cap", "passed", "tokens"], orient="row")
        return table.sort("cap", maintain_order=True)

    _json_fields = ("cap", "minimum_cap", "recommended_cap", "certified_cap", "assumptions", "warnings")

    def _json(self) -> dict[str, Any]:
        columns = ("id", "scope", "critical", "needs_cap", "reason", "wanted", "memory_id", "forbidden_from")
        return super()._json() | {
            "recommended_note": self.recommended_note,
            "certified_reason": self.certificate.reason,
            "correction": self.correction or None,
            "costs": self.costs(),
            "questions": self.grading.questions.select(columns),
        }

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.costs()
