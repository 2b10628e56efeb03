"""One cap to defend, in sentences that can be repeated. None of them quotes a user's text."""

from dataclasses import dataclass

import polars as pl

from whyforget.exam.certificate import correction_note, percent
from whyforget.exam.grading import Grading, passes_at, some_cap_passes, why_it_fails
from whyforget.exam.sweep import Sweep
from whyforget.model.exam import NO_LANGUAGE_MODEL
from whyforget.model.notebook import Shown
from whyforget.model.text import amount, cap_label, count, size_in
from whyforget.policy.keeping import kept_at

CERTIFICATE_ASSUMPTIONS = (
    "The certificate assumes that the sampled questions were drawn independently from what will be asked, "
    "that the policy was not tuned on them, and that the store stays like today's.",
    "It covers these scopes pooled: not each user, and not new users.",
    "A retrieval log omits what was already forgotten, so questions taken from one flatter the cap.",
)
_MENDS = {
    "faded": "Pin, protect or confirm it, or lengthen its type's half-life.",
    "retired": "Point the question at the memory that replaced it, or remove the question.",
    "missing": "Correct the id, words or scope in the exam, or store the fact.",
    "conflict": "Supersede the forbidden memory, or pin the needed one so that it ranks higher.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Decision(Shown):
    """The `cap` to set, None if no cap passes, with a `sentence` that says so and the grounds for it."""

    sweep: Sweep
    cap: int | None
    """The recommended cap, raised to the certified one where that is higher and still passes."""
    headline: str
    minimum_sentence: str
    certificate_sentence: str
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def sentence(self) -> str:
        return self.headline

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

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return cap_costs(self.sweep, named_caps(self, self.sweep.grading.ranking.policy.cap))


def decide(sweep: Sweep) -> Decision:
    recommended, certified = sweep.recommended_cap, sweep.certified_cap
    raised = None not in (recommended, certified) and (certified or 0) > (recommended or 0)
    cap = certified if raised and certified is not None and sweep.meets(certified) else recommended
    assumptions = (NO_LANGUAGE_MODEL, *(CERTIFICATE_ASSUMPTIONS if certified is not None else ()))
    return Decision(
        sweep,
        cap,
        _headline(sweep, cap),
        _minimum(sweep),
        _certificate(sweep),
        assumptions,
        _warnings(sweep, cap),
    )


def _headline(sweep: Sweep, cap: int | None) -> str:
    if cap is None or sweep.minimum_cap is None:
        if lost := unsavable_count(sweep.grading):
            return f"No cap passes this exam: {count(lost, 'question')} cannot be saved by any cap."
        return "No cap passes this exam: every cap that keeps what is needed also keeps something forbidden."
    if cap != sweep.recommended_cap:
        basis = "the certified cap, which is above the minimum with its margin"
    elif sweep.recommended_note:
        basis = f"the minimum, {sweep.minimum_cap:,}, with as much margin as the exam allows"
    else:
        basis = f"the minimum, {sweep.minimum_cap:,}, with a margin of {percent(sweep.margin)}"
    return f"Set the cap to {amount(cap, sweep.grading.ranking.policy.unit)}. That is {basis}."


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
    return f"The minimum cap is {sweep.minimum_cap:,}: the smallest that keeps the evidence for {test}."


def _certificate(sweep: Sweep) -> str:
    certificate = sweep.certificate
    if certificate.cap is None:
        return f"There is no certified cap. {certificate.reason}"
    sample = count(certificate.sampled, "sampled question")
    return (
        f"The certified cap is {certificate.cap:,}: going by {sample}, "
        f"we are {percent(sweep.confidence)} sure that it keeps the evidence for at least "
        f"{percent(sweep.target)} of questions that nobody has tested."
    )


def _warnings(sweep: Sweep, cap: int | None) -> tuple[str, ...]:
    grading, certified = sweep.grading, sweep.certified_cap
    warnings = [sweep.recommended_note] if sweep.recommended_note else []
    if certified is not None:
        if failed := grading.questions.filter("critical", ~passes_at(certified)).height:
            warnings.append(
                f"The certified cap alone, {certified:,}, fails {count(failed, 'critical question')}."
            )
        if cap is not None and cap < certified:
            warnings.append(
                f"Cap {cap:,} is not certified: the certified cap makes a forbidden memory retrievable."
            )
    if cap is not None and (tolerated := grading.failures(cap).height):
        label = cap_label(cap, grading.ranking.policy.unit)
        warnings.append(
            f"The target tolerates {count(tolerated, 'sampled question')} that {label} still fails."
        )
    return tuple(warnings)


def unsavable_count(grading: Grading) -> int:
    return int(grading.questions.select((~some_cap_passes()).sum()).item())


def breaking_points(grading: Grading) -> pl.DataFrame:
    """Each question that some cap passes, with the memory whose loss breaks it. Critical ones come first."""
    savable = grading.questions.filter(some_cap_passes())
    ordered = savable.sort("critical", "needs_cap", descending=True, maintain_order=True)
    return ordered.select(
        "id", "scope", "text", "critical", "needs_cap", "memory_id", "memory", "forbidden_from"
    )


def unsavable(grading: Grading) -> pl.DataFrame:
    """The questions that fail at every cap, with the reason and the mend."""
    lost = grading.questions.filter(~some_cap_passes()).sort("critical", descending=True, maintain_order=True)
    because = [why_it_fails(question, question["needs_cap"] or 1) for question in lost.iter_rows(named=True)]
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


def cap_costs(sweep: Sweep, caps: dict[str, int | None]) -> pl.DataFrame:
    """For named caps, the questions that pass and the estimated tokens that stay retrievable."""
    memories = sweep.grading.ranking.memories.select("needs_cap", tokens=size_in("tokens"))
    rows = [
        (
            name,
            cap,
            sweep.curve.filter(pl.col("cap") <= cap)["passed"][-1],
            memories.filter(kept_at(cap))["tokens"].sum(),
        )
        for name, cap in caps.items()
        if cap is not None
    ]
    return pl.DataFrame(rows, schema=["name", "cap", "passed", "tokens"], orient="row").sort(
        "cap", maintain_order=True
    )


def named_caps(decision: Decision, current: int) -> dict[str, int | None]:
    sweep = decision.sweep
    return {
        "current": current,
        "minimum": sweep.minimum_cap,
        "recommended": sweep.recommended_cap,
        "certified": sweep.certified_cap,
        "nothing evicted": sweep.grading.ranking.full_cap,
    }
