"""ns-brain's recall output."""

from whyforget.read.systems.fields import SECOND_HAND, Columns, Items, Object, each, labels
from whyforget.read.systems.listing import Shape, listing_reader

_AUTHORITY = {"confirmed": 1.0, "reported": SECOND_HAND}


def _text(title: object, body: object) -> str:
    title, body = str(title or "").strip(), str(body or "").strip()
    return body if body.startswith(title) else f"{title}\n\n{body}".strip()


def _memories(items: Items) -> Columns:
    return {
        "id": items.take("id"),
        "content": list(map(_text, items.take("title"), items.take("body"))),
        "scope": items.take("scope"),
        "type": each(labels, items.take("type")),
        "authority": [_AUTHORITY.get(str(confidence)) for confidence in items.get("confidence")],
        "created_at": items.take("created_at"),
        "confirmed_at": items.take("updated_at"),
    }


def _is_recall(first: Object, wrapper: Object) -> bool:
    needed = {"id", "title"} if "results" in wrapper else {"id", "title", "body", "scope", "type"}
    return first.keys() >= needed and not first.keys() & {"content", "memory", "text"}


RECALL = listing_reader("ns-brain", _is_recall, Shape(_memories))
