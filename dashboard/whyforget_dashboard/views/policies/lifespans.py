"""Lifespans: a half-life for each type of memory."""

import polars as pl

from whyforget_dashboard import show
from whyforget_dashboard.study import Study
from whyforget_dashboard.view import View


def lifespans_section(view: View, study: Study) -> None:
    lives = study.policy.half_life_days
    show.answer("Each type of memory has its own half-life.")
    show.table(pl.DataFrame({"type": list(lives), "days": [str(days) for days in lives.values()]}))
