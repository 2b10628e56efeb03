"""The next step towards a cap in effect, going by what the user has brought."""

from dataclasses import dataclass
from typing import Literal

Step = Literal["exam", "backtest", "cap", "effect"]


@dataclass(frozen=True)
class NextStep:
    step: Step
    sentence: str


def next_step(*, has_exam: bool, has_log: bool, has_traffic: bool, can_mark: bool) -> NextStep:
    """A log outranks an exam, as it does in choosing the cap. A live store needs one of them first."""
    if can_mark and (has_exam or has_traffic):
        return NextStep("effect", "This store is live: sign off a cap, then preview what it would hide.")
    if has_traffic:
        return NextStep("backtest", "Replay your log, to see which real searches a cap would have missed.")
    if has_exam:
        return NextStep("cap", "See the smallest cap that passes your exam, and what breaks first below it.")
    log = "Your log has no dated searches to replay" if has_log else "Or add your agent's search log"
    return NextStep("exam", f"Say what must not be forgotten, to learn what a cap breaks. {log}.")
