"""mem0: the library's dump, the Platform's pages, and the history database."""

import re
from collections.abc import Mapping
from datetime import date, timedelta
from functools import partial
from typing import Any

from whyforget.model.reading import ReadOptions
from whyforget.model.record import MARK_KEY
from whyforget.read.files import File
from whyforget.read.reader import DefaultLimit, RowReader
from whyforget.read.rows import Columns, Object, Rows
from whyforget.read.sqlite import has_table, read_table
from whyforget.read.systems import fields
from whyforget.read.systems.fields import CLOCK_KEYS, SECOND_HAND, Items, each, labels, moment
from whyforget.read.systems.listing import Placed, Shape, listing_reader, malformed, read_placed

_PLATFORM_KEYS = {"categories", "structured_attributes", "replaced_by", "synthesized", "app_id"}
_SHARED_KEYS = {"updated_at", "agent_id", "run_id", "expiration_date"}
_TIME_KEYS = (*CLOCK_KEYS, "expiration_date", "createdAt", "updatedAt", "expirationDate")
_EXPIRY_LAG = timedelta(days=1)
_HISTORY_COLUMNS = {"memory_id", "old_memory", "new_memory", "event"}
_PROMOTED = ("user_id", "agent_id", "run_id", "actor_id", "role", "attributed_to", "expiration_date")
_NOT_METADATA = {"id", "data", "hash", "created_at", "updated_at", "text_lemmatized", MARK_KEY, *_PROMOTED}


def from_payload(id: object, payload: Mapping[str, Any]) -> Object:
    """A payload in mem0's vector store as `get_all` gives it, without the mark."""
    return {
        "id": str(id),
        "memory": payload.get("data", ""),
        "hash": payload.get("hash"),
        "metadata": {key: value for key, value in payload.items() if key not in _NOT_METADATA} or None,
        "created_at": payload.get("created_at"),
        "updated_at": payload.get("updated_at"),
        **{key: payload[key] for key in _PROMOTED if key in payload},
    }


def _snake_case(item: Object) -> Object:
    return {
        key if key.islower() else re.sub(r"(?<=[a-z])[A-Z]", lambda found: "_" + found[0].lower(), key): value
        for key, value in item.items()
    }


def _authority(speaker: Any, synthesized: Any = None) -> float | None:
    # That the user said it does not make it first-hand ("my friend says…"), so wording may still decide.
    return SECOND_HAND if synthesized is True or speaker == "assistant" else None


def _end_of(day: Any) -> Any:
    """A memory is visible through its expiration date."""
    try:
        return (date.fromisoformat(day) + _EXPIRY_LAG).isoformat()
    except (TypeError, ValueError, OverflowError):
        return day


def _memories(items: Items) -> Columns:
    if not all(key.islower() for key in items.keys):
        items = Items(list(map(_snake_case, items.objects)))
    return items.usual() | {
        "content": items.take("memory"),
        "scope": items.take("user_id", "agent_id", "run_id", "session_id", "app_id"),
        "topic": each(labels, items.get("categories")),
        "authority": list(map(_authority, items.get("attributed_to", "role"), items.get("synthesized"))),
        "superseded_by": items.take("replaced_by"),
        "expires_at": each(_end_of, items.take("expiration_date")),
        "metadata": items.metadata(),
    }


def _is_memory(first: Object) -> bool:
    return {"id", "memory"} <= first.keys() and "content" not in first


def _is_platform(first: Object, wrapper: Object) -> bool:
    keys = _snake_case(first).keys()
    paged = "results" in wrapper and bool({"count", "next"} & wrapper.keys())
    if paged and (not first or _is_memory(first)):
        return True
    return _is_memory(first) and "hash" not in keys and bool(keys & _PLATFORM_KEYS)


def _is_dump(first: Object, wrapper: Object) -> bool:
    if "results" in wrapper:
        return not first or _is_memory(first)
    keys = _snake_case(first).keys()
    return _is_memory(first) and ("hash" in keys or ("created_at" in keys and bool(keys & _SHARED_KEYS)))


def _replay(events: list[Object]) -> Object:
    """One memory, from its rows in the order written."""
    text = updated = None
    wordings = []
    gone: Object = {}
    for event in events:
        kind, at = str(event["event"]).upper(), event.get("updated_at")
        text = text or event["old_memory"]
        gone = {"deleted_at": at, "retired_as": None if at else "deleted"} if kind == "DELETE" else {}
        if not gone and event["new_memory"]:
            if text and text != event["new_memory"]:
                wordings.append({"content": text, "replaced_at": moment(at)})
            text, updated = event["new_memory"], at or updated
    speaker = {key: events[0].get(key) for key in ("actor_id", "role")}
    return fields.record(
        speaker,
        id=events[0]["memory_id"],
        content=text,
        authority=_authority(speaker["role"]),
        rewordings=wordings or None,
        created_at=next(filter(None, (event.get("created_at") for event in events)), None),
        confirmed_at=updated,
        **gone,
    )


def _read_history(file: File, options: ReadOptions) -> Rows:
    events = read_table(file, "history", _HISTORY_COLUMNS)
    fields.respell_times(events, CLOCK_KEYS, options)
    memories: dict[object, tuple[str, list[Object]]] = {}
    faults: list[Placed] = []
    for number, event in enumerate(events, start=1):
        place = f"history row {number}"
        if event["memory_id"] is None:
            faults.append((place, malformed(file, place, "it has no memory_id")))
        else:
            memories.setdefault(event["memory_id"], (place, []))[1].append(event)
    return read_placed(file, faults + [(place, _replay(rows)) for place, rows in memories.values()], options)


MEMORIES = Shape(_memories, _TIME_KEYS)
"""What `get_all` and `search` give, from the library or the Platform."""
_LIMIT = DefaultLimit({20: "top_k=100000", 100: "top_k=100000 (before mem0 2, limit=100000)"}, per_scope=True)
_TRAITS: Object = {"ids_span_scopes": True, "expiry_lag": _EXPIRY_LAG}
PLATFORM = listing_reader("mem0-platform", _is_platform, MEMORIES, **_TRAITS)
DUMP = listing_reader("mem0-oss", _is_dump, MEMORIES, default_limit=_LIMIT, **_TRAITS)
_is_history = partial(has_table, table="history", columns=_HISTORY_COLUMNS)
HISTORY = RowReader("mem0-history", _is_history, _read_history, is_history=True, ids_span_scopes=True)
