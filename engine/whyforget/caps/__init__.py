"""Choosing a cap: the exam, the backtest, tuning, the forecast and the one gate."""

__all__ = [
    "backtest",
    "benefit",
    "capacity",
    "ceiling",
    "compare",
    "decision",
    "estimate",
    "exam_edits",
    "forecast",
    "future",
    "gate",
    "grading",
    "lifespans",
    "recalled",
    "replay",
    "service",
    "sweep",
    "tiers",
    "tuning",
    "verdict",
]
