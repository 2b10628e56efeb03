"""Lower limits, so that a small store counts as a large one."""

from whyforget.caps import forecast, replay, tiers


def replay_at_most(monkeypatch, memories):
    monkeypatch.setattr(replay, "MOST_MEMORIES", memories)


def forecast_at_intervals(monkeypatch):
    monkeypatch.setattr(forecast, "ROWS_AT_ONCE", 1)


def chart_tiers_as_if_large(monkeypatch):
    monkeypatch.setattr(tiers, "_ROWS_TO_RANK", 1)
    monkeypatch.setattr(tiers, "_MOST_WITH_WHAT_IFS", 1)
