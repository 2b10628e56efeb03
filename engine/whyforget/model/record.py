"""The native record, the dated events that happen to it, and the mark that hides it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import polars as pl

TIME = pl.Datetime("us", "UTC")
RETIRED_STATUSES = ("deleted", "superseded", "expired")
REWORDING = pl.Struct({"content": pl.String, "replaced_at": TIME})

RECORD = pl.Schema(
    {
        "scope": pl.String(),
        "id": pl.String(),
        "content": pl.String(),
        "type": pl.String(),
        "topic": pl.String(),
        "created_at": TIME,
        "confirmed_at": TIME,
        "access_count": pl.Int64(),
        "last_used_at": TIME,
        "explicit": pl.Boolean(),
        "activity": pl.Boolean(),
        "authority": pl.Float64(),
        "importance": pl.Float64(),
        "derived_from": pl.List(pl.String),
        "position": pl.Int64(),
        "size_bytes": pl.Int64(),
        "size_lines": pl.Int64(),
        "pinned": pl.Boolean(),
        "superseded_by": pl.String(),
        "invalid_at": TIME,
        "expires_at": TIME,
        "deleted_at": TIME,
        # One of RETIRED_STATUSES, for a source that retires a memory without saying when.
        "retired_as": pl.String(),
        # Earlier texts, oldest first.
        "rewordings": pl.List(REWORDING),
        # A JSON object, as text, since its keys differ from row to row.
        "metadata": pl.String(),
    }
)

IDENTITY = ["scope", "id"]
Identity = tuple[str, str]
DEFAULT_TYPE = "semantic"
SOURCE_TEXT = "source_text"
"""The key in `metadata` of what was said, where a note cites turns that the store does not hold."""

# What a policy assumes where a signal is neither given nor inferred.
WHEN_ABSENT: dict[str, str | bool | float] = {
    "type": DEFAULT_TYPE,
    "explicit": False,
    "activity": False,
    "authority": 1.0,
}
ORIGIN = pl.Enum(["given", "inferred", "absent"])


KEY = "in_file"
"""The key in `metadata` of a note's place in its Markdown file."""
INDEX_NAME = "MEMORY.md"
REACH_UNITS = ("lines", "bytes", "characters", "counted_lines", "counted_units")
"""The last two leave out front matter and block comments. The units are those of UTF-16."""
PROSE = ("paragraph", "row", "entry")
"""The kinds of `block` other than `item` and `file`."""


def in_metadata(key: str, path: str = "") -> pl.Expr:
    """One value as text. Only the rows that have the key are parsed."""
    metadata = pl.col("metadata")
    holders = pl.when(metadata.str.contains(f'"{key}"', literal=True)).then(metadata)
    return holders.str.json_path_match(f"$.{key}{path}")


def in_file(path: str) -> pl.Expr:
    """Such as `role` or `reach.lines`. Null for a memory from any other format."""
    return in_metadata(KEY, f".{path}")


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


EventKind = Literal["use", "confirm", "pin", "unpin", "retype", "supersede"]
ESTIMATED = "estimated"
"""The `value` of a use that our own search guessed, and the start of the id of such a question."""
FETCHED = "fetched"
"""The `value` of a use by id, which belongs to no search."""
EVENT = pl.Schema(
    {"scope": pl.String(), "id": pl.String(), "kind": pl.String(), "at": TIME, "value": pl.String()}
)


@dataclass(frozen=True)
class Event:
    """Something that happens to a memory.

    `value` is the new type for `retype`, and the successor's id for `supersede`.

    An event with no time is a what-if: it happens on the as-of date, whichever that is.
    """

    scope: str
    id: str
    kind: EventKind
    at: datetime | None = None
    value: str | None = None


def supersedes_itself(successors: Mapping[Identity, str | None], memory: Identity) -> bool:
    """Whether its successors lead back to it, so that none of them would be left."""
    seen, at = set(), memory
    while at not in seen and (id := successors.get(at)) is not None:
        seen.add(at)
        at = (memory[0], id)
    return bool(seen) and at == memory


def event_frame(events: Iterable[Event] = ()) -> pl.DataFrame:
    return pl.DataFrame([vars(event) for event in events], schema=EVENT)


SEARCH = pl.Schema(
    {
        "at": TIME,
        "scope": pl.String(),
        "question": pl.String(),
        "id": pl.String(),
        "search": pl.Int64(),
        "hidden": pl.Boolean(),
        "estimated": pl.Boolean(),
    }
)
"""A row for each hit that counts, best first within its `search`. Searches are numbered in time order.

`hidden`: the agent did not get it. `estimated`: the log names no hits, and this is our own search's.
"""
