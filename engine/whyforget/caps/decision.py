"""One cap to defend, in sentences that can be repeated. They quote no memory and no question."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from whyforget.caps.grading import passes_at, some_cap_passes, why_it_fails
from whyforget.caps.sweep import Sweep, correction_note, percent
from whyforget.model.exam import NO_LANGUAGE_MODEL
from whyforget.model.notebook import Shown
from whyforget.model.text import amount, cap_label, count, quote
from whyforget.policy.ranking import Ranking

CERTIFICATE_ASSUMPTIONS = (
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


@dataclass(frozen=True, eq=False, repr=False)
class Decision(Shown):
    """The `cap` to set, None if no cap passes, with a `sentence` that says so and the grounds for it."""

    sweep: Sweep
    cap: int | None
    """The recommended cap, raised to the certified one where that is higher and still passes."""
    answer: str
    basis: str
    """Where the cap comes from; empty if there is none."""
    minimum_sentence: str
    certificate_sentence: str
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def sentence(self) -> str:
        return f"{self.answer} {self.basis}".strip()

    @property
    def minimum_cap(self) -> int | None:
        return self.sweep.minimum_cap

    @property
    def recommended_cap(self) -> int | None:
        return self.sweep.recommended_cap

    @property
    def certified_cap(self) -> int | None:
        return self.sweep.certified_cap

    @property
    def correction(self) -> str:
        """What picking the policy from several has cost the certificate; empty if it was not so picked."""
        compared = self.sweep.grading.ranking.policy.compared
        return correction_note(self.sweep.target, self.sweep.confidence, compared) if compared > 1 else ""

    def breaking_points(self) -> pl.DataFrame:
        """Each question that some cap passes, critical ones first, with the memory whose loss breaks it."""
        savable = self.sweep.grading.questions.filter(some_cap_passes())
        ordered = savable.sort("critical", "needs_cap", descending=True, maintain_order=True)
        return ordered.select(
            "id", "scope", "text", "critical", "needs_cap", "memory_id", "memory", "forbidden_from"
        )

    def unsavable(self) -> pl.DataFrame:
        """The questions that fail at every cap, with the reason and the mend."""
        lost = self.sweep.grading.questions.filter(~some_cap_passes()).sort(
            "critical", descending=True, maintain_order=True
        )
        because = [
            why_it_fails(question, question["needs_cap"] or 1) for question in lost.iter_rows(named=True)
        ]
        reason = pl.col("reason").fill_null("conflict")
        return lost.with_columns(because=pl.Series(because, dtype=pl.String)).select(
            "id",
            "scope",
            "text",
            "critical",
            reason,
            "because",
            mend=reason.replace_strict(_MENDS, return_dtype=pl.String),
        )

    def costs(self) -> pl.DataFrame:
        """For each cap of note, the questions that pass and the estimated tokens that stay retrievable."""
        ranking, curve = self.sweep.grading.ranking, self.sweep.curve
        caps = {
            "current": ranking.policy.cap,
            "minimum": self.minimum_cap,
            "recommended": self.recommended_cap,
            "certified": self.certified_cap,
            "nothing evicted": ranking.full_cap,
        }
        rows = [
            (name, cap, curve.filter(pl.col("cap") <= cap)["passed"][-1], ranking.demand.kept(cap)[1])
            for name, cap in caps.items()
            if cap is not None
        ]
        return pl.DataFrame(rows, ["name", "cap", "passed", "tokens"], orient="row").sort(
            "cap", maintain_order=True
        )

    _json_fields = ("cap", "minimum_cap", "recommended_cap", "certified_cap", "assumptions", "warnings")

    def _json(self) -> dict[str, Any]:
        columns = ("id", "scope", "critical", "needs_cap", "reason", "wanted", "memory_id", "forbidden_from")
        return super()._json() | {
            "recommended_note": self.sweep.recommended_note,
            "certified_reason": self.sweep.certificate.reason,
            "correction": self.correction or None,
            "costs": self.costs(),
            "questions": self.sweep.grading.questions.select(columns),
        }

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.costs()


def decide(sweep: Sweep) -> Decision:
    recommended, certified = sweep.recommended_cap, sweep.certified_cap
    raised = None not in (recommended, certified) and (certified or 0) > (recommended or 0)
    cap = certified if raised and certified is not None and sweep.meets(certified) else recommended
    assumptions = (NO_LANGUAGE_MODEL, *(CERTIFICATE_ASSUMPTIONS if certified is not None else ()))
    return Decision(
        sweep,
        cap,
        _answer(sweep, cap),
        _basis(sweep, cap) + room_for_growth(cap or 0, sweep.grading.ranking),
        _minimum(sweep),
        _certificate(sweep),
        assumptions,
        _warnings(sweep, cap),
    )


def _answer(sweep: Sweep, cap: int | None) -> str:
    ranking = sweep.grading.ranking
    if cap is not None:
        return f"Set the cap to {amount(cap, ranking.policy.unit)}{for_whom(ranking)}."
    why = "every cap that keeps what is needed also keeps something forbidden"
    if lost := sweep.grading.questions.select((~some_cap_passes()).sum()).item():
        why = f"{count(lost, 'question')} cannot be saved by any cap"
    return f"No cap passes this exam{for_whom(ranking)}: {why}."


def for_whom(ranking: Ranking) -> str:
    """Names the user if the store has others, for whom the cap may be too small."""
    return (
        ""
        if ranking.scope is None or len(ranking.store.scopes) == 1
        else f" for {quote(ranking.scope)} alone"
    )


def room_for_growth(cap: int, ranking: Ranking) -> str:
    full = ranking.full_cap
    label = cap_label(full, ranking.policy.unit).capitalize()
    return f" {label} evicts nothing today, so the rest is room for growth." if cap > full else ""


def _basis(sweep: Sweep, cap: int | None) -> str:
    if cap is None or sweep.minimum_cap is None:
        return ""
    if cap != sweep.recommended_cap:
        return "That is the certified cap, which is above the minimum with its margin."
    margin = (
        "as much margin as the exam allows"
        if sweep.recommended_note
        else f"a margin of {percent(sweep.margin)}"
    )
    return f"That is the minimum, {_sized(sweep, sweep.minimum_cap)}, plus {margin}."


def _sized(sweep: Sweep, cap: int) -> str:
    return amount(cap, sweep.grading.ranking.policy.unit)


def _minimum(sweep: Sweep) -> str:
    questions = sweep.grading.questions
    critical = int(questions["critical"].sum())
    others = questions.height - critical
    tests = []
    if critical:
        few = {1: "the critical question", 2: "both critical questions"}
        tests.append(few.get(critical, f"all {critical:,} critical questions"))
    if others:
        tests.append(f"at least {percent(sweep.target)} of the {count(others, 'sampled question')}")
    test = " and ".join(tests)
    if sweep.minimum_cap is None:
        return f"There is no minimum cap: none keeps the evidence for {test}."
    minimum = _sized(sweep, sweep.minimum_cap)
    return f"The minimum cap is {minimum}: the smallest that keeps the evidence for {test}."


def _certificate(sweep: Sweep) -> str:
    certificate = sweep.certificate
    if certificate.cap is None:
        return f"There is no certified cap. {certificate.reason}"
    sample = count(certificate.sampled, "sampled question")
    return (
        f"The certified cap is {_sized(sweep, certificate.cap)}: going by {sample}, "
        f"we are {percent(sweep.confidence)} sure that it keeps the evidence for at least "
        f"{percent(sweep.target)} of questions that nobody has tested."
    )


def _warnings(sweep: Sweep, cap: int | None) -> tuple[str, ...]:
    grading, certified = sweep.grading, sweep.certified_cap
    warnings = [sweep.recommended_note] if sweep.recommended_note else []
    if certified is not None:
        if failed := grading.questions.filter("critical", ~passes_at(certified)).height:
            alone = _sized(sweep, certified)
            warnings.append(f"The certified cap alone, {alone}, fails {count(failed, 'critical question')}.")
        if cap is not None and cap < certified:
            label = cap_label(cap, grading.ranking.policy.unit).capitalize()
            warnings.append(
                f"{label} is not certified: the certified cap makes a forbidden memory retrievable."
            )
    if cap is not None and (tolerated := grading.failures(cap).height):
        label = cap_label(cap, grading.ranking.policy.unit)
        warnings.append(
            f"The target tolerates {count(tolerated, 'sampled question')} that {label} still fails."
        )
    return tuple(warnings)
