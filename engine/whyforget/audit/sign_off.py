"""What a sign-off says: a cap, judged on every user of the newest snapshot."""

from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy.engine import Connection

from whyforget.audit import snapshots
from whyforget.audit.tables import StoreRow, stamp
from whyforget.exam.certificate import percent
from whyforget.exam.gate import check
from whyforget.exam.grading import grade
from whyforget.exam.sweep import TARGET
from whyforget.formats.inference import infer_signals
from whyforget.model.errors import InputError
from whyforget.model.exam import Exam
from whyforget.model.policy import Policy
from whyforget.model.text import cap_label, count
from whyforget.model.times import day, parse_as_of
from whyforget.policy.ranking import rank

Verdict = Literal["passes", "fails", "not graded", "no exam"]
_SAID = {
    "passes": "passes the exam",
    "fails": "fails the exam",
    "not graded": "is untested: the exam cannot be graded",
    "no exam": "is untested: no exam applies",
}


@dataclass(frozen=True, kw_only=True)
class SignOff:
    """The terms of a sign-off. Two are equal if they would record the same."""

    policy: Policy
    snapshot: int
    users: int
    as_of: str | None
    infer: bool
    target: float
    verdict: Verdict
    questions: int = 0
    failing: int = 0
    detail: str = field(default="", compare=False)
    """For the person who signs. It may quote the exam, so it is never recorded."""

    @property
    def needs_reason(self) -> bool:
        return self.verdict in ("fails", "not graded")

    @property
    def sentence(self) -> str:
        return f"{cap_label(self.policy.cap, self.policy.unit).capitalize()} {_SAID[self.verdict]}."

    def described(self) -> dict[str, str]:
        """What is recorded, in words."""
        policy, when = self.policy, parse_as_of(self.as_of or "latest")
        date = "" if self.as_of is None else f", as of {when if isinstance(when, str) else day(when)}"
        exam = f"{count(self.questions, 'question')}, target {percent(self.target)}"
        return {
            "Cap": f"{policy.cap:,} {policy.unit} for each user",
            "Policy": policy.name + (f", picked from {policy.compared}" if policy.compared > 1 else ""),
            "Users": f"{'all ' * (self.users > 1)}{self.users:,} in snapshot {self.snapshot}{date}",
            "Exam": exam if self.questions else self.verdict,
        }

    def facts(self) -> dict[str, Any]:
        """For the chain, which no erasure can reach: figures only."""
        when = parse_as_of(self.as_of or "latest")
        names = ("snapshot", "users", "infer", "target", "verdict", "questions", "failing")
        as_of = self.as_of and (when if isinstance(when, str) else stamp(when))
        return {name: getattr(self, name) for name in names} | {"as_of": as_of}


def judge(
    connection: Connection,
    row: StoreRow,
    policy: Policy,
    exam: Exam | None = None,
    *,
    as_of: str | None = None,
    infer: bool = True,
    target: float = TARGET,
) -> SignOff:
    """By the saved exam, unless another is given."""
    store, snapshot = snapshots.load(connection, row), snapshots.snapshot_rows(connection, row)[-1].number
    exam = exam or store.exam
    result: dict[str, Any] = {"verdict": "no exam"}
    if exam is not None:
        try:
            grading = grade(rank(infer_signals(store) if infer else store, policy, as_of=as_of), exam)
        except InputError as error:
            result = {"verdict": "not graded", "detail": str(error)}
        else:
            if grading.questions.height:
                gate = check(grading, target=target)
                result = {
                    "verdict": "passes" if gate.passed else "fails",
                    "questions": grading.questions.height,
                    "failing": gate.failures.height,
                    "detail": gate.sentence.partition(" ")[2],
                }
    users = len(store.scopes)
    return SignOff(
        policy=policy, snapshot=snapshot, users=users, as_of=as_of, infer=infer, target=target, **result
    )
