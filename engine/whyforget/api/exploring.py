"""What a slider shows at each of its stops, worked out beforehand so that a page only has to paint it."""

from typing import Any

import polars as pl

Frame = dict[str, Any]
MOST_QUESTIONS = 500
MOST_SEARCHED, _MEMORIES_SEARCHED = 25, 100_000
"""For a wrong first recall: the first questions of the exam, and fewer in a large scope."""
_IS_DATED = pl.coalesce("created_at", "clock").is_not_null().any()
