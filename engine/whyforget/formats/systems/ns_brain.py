"""ns-brain's recall output."""

from whyforget.formats.systems.fields import SECOND_HAND, Object, clock, labels, record, take
from whyforget.formats.systems.listing import listing_reader


def _memory(item: Object) -> Object:
    title, body = (str(take(item, key) or "").strip() for key in ("title", "body"))
    return record(
        item,
        id=take(item, "id"),
        content=body if body.startswith(title) else f"{title}\n\n{body}".strip(),
        scope=take(item, "scope"),
        type=labels(take(item, "type")),
        authority={"confirmed": 1.0, "reported": SECOND_HAND}.get(str(item.get("confidence"))),
        **clock(take(item, "created_at"), take(item, "updated_at")),
    )


def _is_recall(first: Object, wrapper: Object) -> bool:
    needed = {"id", "title"} if "results" in wrapper else {"id", "title", "body", "scope", "type"}
    return first.keys() >= needed and not first.keys() & {"content", "memory", "text"}


RECALL = listing_reader("ns-brain", _is_recall, _memory)
