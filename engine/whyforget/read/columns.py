"""Which column or key holds which record field."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from whyforget.model.errors import InputError, NotAStoreError, choose_from
from whyforget.model.record import RECORD
from whyforget.model.text import shorten
from whyforget.read.grid import header_key

# The likeliest name comes first.
USUAL_NAMES = {
    "content": "memory text memory_text fact page_content observation statement body",
    "scope": "user_id user username owner customer_id agent_id namespace",
    "id": "memory_id uuid",
    "type": "memory_type kind",
    "topic": "category",
    "created_at": "created creation_date date_created created_on create_time timestamp datetime date time",
    "confirmed_at": "updated_at updated last_updated modified_at modified last_modified",
    "access_count": "use_count uses recall_count hit_count hits",
    "last_used_at": "last_used last_accessed_at last_accessed",
    "pinned": "is_pinned",
    "derived_from": "source_ids",
    "expires_at": "expires expiry expiration_date",
}
_NAMES = {field: (field, *USUAL_NAMES.get(field, "").split()) for field in RECORD}
KNOWN = frozenset(name for names in _NAMES.values() for name in names)
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{5}")
_WORD = re.compile(r"(?<!\S)[^\W\d_]{2}")


def map_fields(columns: Collection[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """From field to column: the user's choice, else the field's own name, else a usual one."""
    by_key = {header_key(column): column for column in reversed(list(columns))}
    mapping = {}
    for field, column in chosen.items():
        if column and (found := column if column in columns else by_key.get(header_key(column))):
            mapping[field] = found
    for field, names in _NAMES.items():
        if field not in chosen:
            candidates = (name if name in columns else by_key.get(header_key(name)) for name in names)
            if found := next((c for c in candidates if c and c not in mapping.values()), None):
                mapping[field] = found
    return mapping


def check_map(file: str, columns: Collection[str], chosen: Mapping[str, str]) -> None:
    keys = {header_key(column) for column in columns}
    for field, column in chosen.items():
        if field not in RECORD:
            raise InputError("`map`", f"there is no field {field!r}", choose_from(field, RECORD))
        if column and header_key(column) not in keys:
            problem = f"there is no column {column!r} to read {field} from"
            raise InputError(file, problem, choose_from(column, columns))


def is_prose(values: Sequence[object]) -> bool:
    """Most are several words, or a run of a script that is written without spaces."""
    given = [value for value in values if value is not None]
    return 2 * sum(map(_is_phrase, given)) > len(given)


def _is_phrase(value: object) -> bool:
    if not isinstance(value, str) or value.startswith(("{", '["', "[{")):
        return False
    words = _WORD.findall(value[:200])
    # Two capitalised words are likelier a name.
    return len(words) > 2 or (len(words) == 2 and words[1].islower()) or bool(_UNSPACED.search(value[:200]))


class NoContentError(NotAStoreError):
    """No column is known to hold the text."""


def no_content_column(
    place: str, columns: Iterable[str], sample: Mapping[str, Sequence[Any]] | None = None
) -> InputError:
    """`sample` holds the first values of each column, by which the likeliest is named."""
    listed = ", ".join(repr(shorten(name, 30)) for name in list(columns)[:20]) or "none"
    lengths = {
        name: sum(len(str(value or "")) for value in values)
        for name, values in (sample or {}).items()
        if is_prose(values)
    }
    mend = "If one holds the memory's text, name it as the content with `map`"
    if lengths:
        mapping = json.dumps({"content": max(lengths, key=lengths.__getitem__)}, ensure_ascii=False)
        mend = f"Name the one that holds the memory's text, such as `map={mapping}`"
    return NoContentError(place, f"there is no content column; the columns are {listed}", mend)
