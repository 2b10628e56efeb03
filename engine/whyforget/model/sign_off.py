"""What a sign-off says: a cap, and how the gate judged it for every user."""

from dataclasses import dataclass, field
from typing import Any, Literal

from whyforget.model.policy import Policy
from whyforget.model.text import cap_label, count, join_and
from whyforget.model.times import day, iso, parse_as_of

Verdict = Literal["passes", "fails", "not graded", "no exam"]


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
    verdict: Verdict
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
    def sentence(self) -> str:
        lack = "its log cannot be used" if self._lacks_log else "the exam cannot be graded"
        said = {
            "not graded": f"is untested: {lack}",
            "no exam": "is untested: no exam or log applies",
        }.get(self.verdict) or f"{self.verdict} {join_and(self.judged_by)}"
        return f"{cap_label(self.policy.cap, self.policy.unit).capitalize()} {said}."

    def described(self) -> dict[str, str]:
        """What is recorded, in words."""
        policy, when = self.policy, parse_as_of(self.as_of or "latest")
        date = "" if self.as_of is None else f", as of {when if isinstance(when, str) else day(when)}"
        where = "the live store" if self.snapshot is None else f"snapshot {self.snapshot}"
        target = f"target {self.target * 100:g}%"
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
        names = (
            "snapshot",
            "users",
            "infer",
            "target",
            "verdict",
            "questions",
            "failing",
            "searches",
            "served",
        )
        as_of = self.as_of and (when if isinstance(when, str) else iso(when))
        return {name: getattr(self, name) for name in names} | {"as_of": as_of}
