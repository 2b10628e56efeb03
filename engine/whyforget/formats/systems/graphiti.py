"""Graphiti and Zep, which is built on it: each edge of the graph is a fact."""

from whyforget.formats.reader import DefaultLimit
from whyforget.formats.systems.fields import Object, first_of, labels, record, take
from whyforget.formats.systems.listing import listing_reader

_ENDS = ("invalid_at", "expired_at")
_TIME_KEYS = ("created_at", *_ENDS)


def _is_edge(first: Object, _: Object) -> bool:
    return (
        "fact" in first
        and "content" not in first
        and bool(first.keys() & {"source_node_uuid", "uuid_", "valid_at"})
    )


def _edge(item: Object) -> Object:
    return record(
        item,
        id=take(item, "uuid", "uuid_"),
        content=take(item, "fact"),
        scope=take(item, "group_id", "user_uuid", "graph_uuid"),
        topic=labels(take(item, "name")),
        created_at=take(item, "created_at"),
        # Graphiti sets `expired_at` as soon as it learns of an end, even one that is still to come.
        invalid_at=first_of(item, *_ENDS),
        derived_from=take(item, "episodes", "episode_uuids"),
    )


GRAPHITI = listing_reader(
    "graphiti",
    lambda first, wrapper: _is_edge(first, wrapper) and "group_id" in first,
    _edge,
    _TIME_KEYS,
    cites_outside=True,
)
_PAGE = DefaultLimit({50: "every page, by iterating the pager"}, per_scope=True)
ZEP = listing_reader("zep", _is_edge, _edge, _TIME_KEYS, default_limit=_PAGE, cites_outside=True)
