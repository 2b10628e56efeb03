"""The mark that hides a memory in its own store, and what a live store says of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

MARK_KEY = "whyforget"
HIDDEN = "hidden"
MARKS = ("hidden", "restored", "unmarked", "held")
"""What became of a memory's mark. `unmarked`: something else removed it. `held`: a pass did not set it."""


@dataclass(frozen=True, eq=False)
class Marks:
    """Which memories of a live store were hidden when it was read."""

    read_at: datetime
    hidden: pl.Series
    """Row for row with the store's records."""
    handles: Sequence[Any] = field(repr=False)
    """Row for row: what the source needs to find each record again, and to tell that it was rewritten."""
