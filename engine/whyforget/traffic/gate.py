"""The gate, by a log: would the cap have served enough of its searches?"""

from dataclasses import replace

import polars as pl

from whyforget.exam.certificate import percent
from whyforget.exam.gate import Check
from whyforget.exam.grading import QUESTION_COLUMNS
from whyforget.exam.sweep import with_margin
from whyforget.model.text import amount, cap_label, count
from whyforget.traffic.backtest import Backtest, share


def check_traffic(backtest: Backtest, examined: Check | None, min_margin: float) -> Check:
    """Together with the exam's result, if there is one. Both must pass."""
    cap, minimum = backtest.policy.cap, backtest.cap_for_target
    required = with_margin(minimum or 1, min_margin, "`min_margin`") if minimum else None
    passed = backtest.passed and (not min_margin or cap >= (required or 0))
    searches = count(backtest.searches, "search", "searches") + " (estimated)" * backtest.traffic.is_estimated
    label = cap_label(cap, backtest.policy.unit)
    tally = f"The backtest at {label} serves {share(backtest.served)} of {searches}."
    if minimum is None:
        tally += f" No cap serves {percent(backtest.target)}."
    else:
        margin = f", or {required:,} with its margin" * bool(min_margin)
        tally += f" Serving {percent(backtest.target)} takes {amount(minimum, backtest.policy.unit)}{margin}."
    if examined is None:
        none = pl.DataFrame(schema=dict.fromkeys(QUESTION_COLUMNS, pl.String))
        examined = Check(None, cap, True, True, minimum, required, none, "", target_met=True)
    both = passed and examined.passed
    return replace(
        examined,
        passed=both,
        unit=backtest.policy.unit,
        minimum_cap=minimum and examined.minimum_cap and max(minimum, examined.minimum_cap),
        required_cap=required and examined.required_cap and max(required, examined.required_cap),
        sentence=f"{'Passed' if both else 'Failed'}. {tally} {examined.sentence.partition(' ')[2]}".strip(),
        served=backtest.served,
        traffic_failure="" if passed else tally,
    )
