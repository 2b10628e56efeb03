"""Weaviate Engram's saved search results."""

from whyforget.formats.systems.fields import Object, clock, labels, record, take
from whyforget.formats.systems.listing import listing_reader


def _memory(item: Object) -> Object:
    if isinstance(item.get("properties"), dict) and "metadata" not in item:
        item["metadata"] = item.pop("properties")
    return record(
        item,
        id=take(item, "id"),
        content=take(item, "content"),
        scope=take(item, "user_id"),
        topic=labels(take(item, "topic")),
        **clock(take(item, "created_at"), take(item, "updated_at")),
    )


def _is_engram(first: Object, _: Object) -> bool:
    return first.keys() >= {"content", "project_id", "group"} and "scope" not in first


MEMORIES = listing_reader("engram", _is_engram, _memory)
