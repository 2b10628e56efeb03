"""Choosing a cap: the exam, the backtest, tuning, the forecast and the one gate."""
