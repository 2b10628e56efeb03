"""Weaviate Engram's saved search results."""

from whyforget.read.systems.fields import Columns, Items, Object, each, labels
from whyforget.read.systems.listing import Shape, listing_reader


def _memories(items: Items) -> Columns:
    for item in items.objects:
        if isinstance(item.get("properties"), dict) and "metadata" not in item:
            item["metadata"] = item.pop("properties")
    items.keys.add("metadata")
    return {
        "id": items.take("id"),
        "content": items.take("content"),
        "scope": items.take("user_id"),
        "topic": each(labels, items.take("topic")),
        "created_at": items.take("created_at"),
        "confirmed_at": items.take("updated_at"),
    }


def _is_engram(first: Object, _: Object) -> bool:
    return first.keys() >= {"content", "project_id", "group"} and "scope" not in first


MEMORIES = listing_reader("engram", _is_engram, Shape(_memories))
