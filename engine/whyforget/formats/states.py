"""Memories that their file calls deleted, archived or switched off, in a column that is no record field."""

import polars as pl

from whyforget.formats.text.headers import header_key
from whyforget.formats.text.values import YES_NO
from whyforget.model.errors import Notice
from whyforget.model.tallies import Counted, Named, tallied

_GONE = "deleted soft_deleted archived removed trashed forgotten disabled inactive"
RETIRING = dict.fromkeys(_GONE.split(), "deleted") | {"superseded": "superseded", "expired": "expired"}
LIVE = ("active", "live", "enabled", "current")

_IF_YES, _IF_NO = ({word: "deleted" for word, means in YES_NO.items() if means is it} for it in (True, False))
_MEANINGS = {
    **dict.fromkeys(("state", "status", "memorystate", "memorystatus", "lifecycle"), RETIRING),
    **dict.fromkeys(("deleted", "isdeleted", "archived", "isarchived"), _IF_YES),
    **dict.fromkeys(("disable", "disabled", "isdisabled", "forgotten", "isforgotten"), _IF_YES),
    **dict.fromkeys(("enabled", "isenabled", "active", "isactive"), _IF_NO),
}
_KEY = rf'(?i)"(?:is|memory)?[ _-]?(?:{"|".join(_MEANINGS)})"\s*:'


def with_states(records: pl.DataFrame) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    metadata = records["metadata"]
    spelt = metadata.filter(metadata.str.contains(_KEY)).str.extract_all(_KEY).explode().drop_nulls().unique()
    states = {}
    for key in sorted({each.split('"')[1] for each in spelt}):
        if meanings := _MEANINGS.get(header_key(key)):
            word = metadata.str.json_path_match(f"$['{key}']").str.strip_chars().str.to_lowercase()
            state = word.replace_strict(meanings, default=None, return_dtype=pl.String)
            if state.is_not_null().any():
                states[key] = state
    if not states:
        return records, ()
    marked = records.with_columns(retired_as=pl.coalesce("retired_as", *map(pl.lit, states.values())))
    newly = records["retired_as"].null_count() - marked["retired_as"].null_count()
    notice = tallied(
        "retired-by-state",
        "Going by ",
        Named(frozenset(states)),
        ", the file has retired ",
        Counted(newly, "memory"),
        ", which no cap counts.",
    )
    return marked, (notice,) if newly else ()
