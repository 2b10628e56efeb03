"""The native record. In every field, null means that the source did not give it."""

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
HEARSAY_BELOW = 0.5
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
