"""Which fields of a memory changed, where two readers put what the source said in different places."""

import json
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from whyforget.formats.fields import USUAL_NAMES
from whyforget.formats.systems.fields import labels, moment, worth_keeping
from whyforget.formats.text.headers import normalise_header
from whyforget.formats.text.values import YES_NO
from whyforget.model.record import RECORD

_SYSTEM_NAMES = {
    "topic": "categories tags",
    "authority": "role attributed_to synthesized",
    "superseded_by": "replaced_by",
}
_FIELD_OF = {
    key: field
    for field in RECORD
    for key in (field, *USUAL_NAMES.get(field, "").split(), *_SYSTEM_NAMES.get(field, "").split())
}
Record = Mapping[str, Any]


def really_changed(one: Record, other: Record, differing: list[str], expiry_lag: timedelta) -> list[str]:
    """Those of the `differing` fields in which the source itself said something else.

    `expiry_lag` is how much later the first one's reader puts the same expiry date.
    """
    ours, theirs = _said(one), _said(other)
    kept = {key for key in ours.keys() & theirs.keys() if _alike(ours[key], theirs[key])}
    # What one reader left in metadata, the other may have made a field of.
    moved = {
        key
        for said, unsaid, record in ((ours, theirs, other), (theirs, ours, one))
        for key in said.keys() - unsaid.keys()
        if key in _FIELD_OF and _gives(said[key], _FIELD_OF[key], record)
    }

    def only_one_read(field: str) -> bool:
        keys = [key for key in kept | moved if _FIELD_OF.get(key) == field]
        readers = [record for record in (one, other) if record[field] is not None]
        # An authority is worked out from who spoke, so it is not the value that was said.
        return len(readers) == 1 and any(
            field == "authority" or _gives((ours | theirs)[key], field, readers[0]) for key in keys
        )

    def changed(field: str) -> bool:
        if field == "metadata":
            return bool((ours.keys() | theirs.keys()) - kept - moved)
        if field == "confirmed_at":
            return _updated(one) != _updated(other)
        if field == "expires_at" and one[field] and other[field]:
            return bool(one[field] - other[field] != expiry_lag)
        return not only_one_read(field)

    return list(filter(changed, differing))


def _said(record: Record) -> dict[str, Any]:
    metadata = json.loads(record["metadata"] or "{}")
    named = {normalise_header(key): value for key, value in metadata.items()}
    if len(named) < len(metadata):  # two keys that differ only in spelling
        named = metadata
    return {key: value for key, value in named.items() if worth_keeping(key, value) and value != ""}


def _gives(said: Any, field: str, record: Record) -> bool:
    value = record[field]
    if isinstance(value, datetime):
        return moment(said) == value
    if isinstance(value, bool) and isinstance(said, str):
        return YES_NO.get(said.strip().lower()) == value
    return value is not None and (_alike(said, value) or labels(said) == value)


def _alike(one: Any, other: Any) -> bool:
    """A table has only text, where JSON has numbers, flags and lists."""
    if isinstance(one, str) == isinstance(other, str):
        return bool(one == other)
    text, value = (one, other) if isinstance(one, str) else (other, one)
    try:
        return bool(json.loads(text.lower() if isinstance(value, bool) else text) == value)
    except ValueError:
        return False


def _updated(record: Record) -> datetime | None:
    """An update at the moment of creation is none."""
    updated: datetime | None = record["confirmed_at"]
    return None if updated and record["created_at"] and updated <= record["created_at"] else updated
