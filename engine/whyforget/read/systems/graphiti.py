"""Graphiti and Zep, which is built on it: each edge of the graph is a fact."""

from whyforget.read.reader import DefaultLimit
from whyforget.read.systems.fields import Columns, Items, Object, each, labels
from whyforget.read.systems.listing import Shape, listing_reader

_ENDS = ("invalid_at", "expired_at")


def _is_edge(first: Object, _: Object) -> bool:
    return (
        "fact" in first
        and "content" not in first
        and bool(first.keys() & {"source_node_uuid", "uuid_", "valid_at"})
    )


def _edges(items: Items) -> Columns:
    return {
        "id": items.take("uuid", "uuid_"),
        "content": items.take("fact"),
        "scope": items.take("group_id", "user_uuid", "graph_uuid"),
        "topic": each(labels, items.take("name")),
        "created_at": items.take("created_at"),
        # Graphiti sets `expired_at` as soon as it learns of an end, even one that is still to come.
        "invalid_at": items.get(*_ENDS),
        "derived_from": items.take("episodes", "episode_uuids"),
    }


_EDGES = Shape(_edges, ("created_at", *_ENDS))
GRAPHITI = listing_reader(
    "graphiti",
    lambda first, wrapper: _is_edge(first, wrapper) and "group_id" in first,
    _EDGES,
    cites_outside=True,
)
_PAGE = DefaultLimit({50: "every page, by iterating the pager"}, per_scope=True)
ZEP = listing_reader("zep", _is_edge, _EDGES, default_limit=_PAGE, cites_outside=True)
