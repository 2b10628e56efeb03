"""LibreChat's memories, as its API lists them or as mongoexport writes them."""

from typing import Any

from whyforget.model.text import OWN_TOKENS
from whyforget.read.systems.fields import Columns, Items, Object, each, number
from whyforget.read.systems.listing import Shape, listing_reader


def _plain(value: Any) -> Any:
    """MongoDB wraps values, as in {"$oid": "65a1"} or {"$date": {"$numberLong": "1787220000000"}}."""
    while isinstance(value, dict) and len(value) == 1 and min(value).startswith("$"):
        (value,) = value.values()
    return value


def _memories(items: Items) -> Columns:
    for item in items.objects:
        item.update({key: _plain(value) for key, value in item.items()})
        if 0 < (tokens := number(item.get("tokenCount")) or 0) < 1e12:  # 0 means that it was never counted
            item[OWN_TOKENS] = int(tokens)
    return {
        "id": each(str, items.take("_id") if "_id" in items.keys else items.get("key")),
        "content": items.take("value"),
        "scope": items.take("userId"),
        "topic": items.take("key"),
        "confirmed_at": items.take("updated_at"),
    }


def _is_entry(first: Object, _wrapper: Object) -> bool:
    has_own_keys = "tokenCount" in first or first.keys() >= {"_id", "userId"}
    return has_own_keys and first.keys() >= {"key", "value"} and not isinstance(first["value"], dict)


MEMORIES = listing_reader("librechat", _is_entry, Shape(_memories))
