"""The systems that need only a few lines each."""

import re
from pathlib import PureWindowsPath
from typing import Any

from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.text import OWN_TOKENS, shorten
from whyforget.read.files import File
from whyforget.read.reader import DefaultLimit, Renumbered, RowReader
from whyforget.read.rows import Columns, Object, Rows
from whyforget.read.systems import fields
from whyforget.read.systems.fields import (
    SECOND_HAND,
    Items,
    each,
    labels,
    number,
    opening_json,
)
from whyforget.read.systems.listing import Shape, as_object, document, listing_reader, malformed, read_placed

# Graphiti, and Zep, which is built on it: each edge of the graph is a fact.

_ENDS = ("invalid_at", "expired_at")


def _is_edge(first: Object, _: Object) -> bool:
    has_own_keys = bool(first.keys() & {"source_node_uuid", "uuid_", "valid_at"})
    return has_own_keys and "fact" in first and "content" not in first


def _is_graphiti(first: Object, wrapper: Object) -> bool:
    return _is_edge(first, wrapper) and "group_id" in first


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
_PAGE = DefaultLimit({50: "every page, by iterating the pager"}, per_scope=True)
GRAPHITI = listing_reader("graphiti", _is_graphiti, _EDGES, cites_outside=True)
ZEP = listing_reader("zep", _is_edge, _EDGES, default_limit=_PAGE, cites_outside=True)

# Weaviate Engram's saved search results.


def _is_engram(first: Object, _: Object) -> bool:
    return first.keys() >= {"content", "project_id", "group"} and "scope" not in first


def _engram(items: Items) -> Columns:
    for item in items.objects:
        if isinstance(item.get("properties"), dict) and "metadata" not in item:
            item["metadata"] = item.pop("properties")
    items.keys.add("metadata")
    topics = each(labels, items.take("topic"))
    return items.usual() | {"content": items.take("content"), "scope": items.take("user_id"), "topic": topics}


ENGRAM = listing_reader("engram", _is_engram, Shape(_engram))

# ns-brain's recall output.

_AUTHORITY = {"confirmed": 1.0, "reported": SECOND_HAND}


def _is_ns_brain(first: Object, wrapper: Object) -> bool:
    needed = {"id", "title"} if "results" in wrapper else {"id", "title", "body", "scope", "type"}
    return first.keys() >= needed and not first.keys() & {"content", "memory", "text"}


def _titled(title: object, body: object) -> str:
    title, body = str(title or "").strip(), str(body or "").strip()
    return body if body.startswith(title) else f"{title}\n\n{body}".strip()


def _ns_brain(items: Items) -> Columns:
    return items.usual() | {
        "content": list(map(_titled, items.take("title"), items.take("body"))),
        "scope": items.take("scope"),
        "type": each(labels, items.take("type")),
        "authority": [_AUTHORITY.get(str(confidence)) for confidence in items.get("confidence")],
    }


NS_BRAIN = listing_reader("ns-brain", _is_ns_brain, Shape(_ns_brain))

# LibreChat's memories, as its API lists them or as mongoexport writes them.


def _is_librechat(first: Object, _wrapper: Object) -> bool:
    has_own_keys = "tokenCount" in first or first.keys() >= {"_id", "userId"}
    return has_own_keys and first.keys() >= {"key", "value"} and not isinstance(first["value"], dict)


def _plain(value: Any) -> Any:
    """MongoDB wraps values, as in {"$oid": "65a1"} or {"$date": {"$numberLong": "1787220000000"}}."""
    while isinstance(value, dict) and len(value) == 1 and min(value).startswith("$"):
        (value,) = value.values()
    return value


def _librechat(items: Items) -> Columns:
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


LIBRECHAT = listing_reader("librechat", _is_librechat, Shape(_librechat))

# OpenClaw's short-term recall store: the passages of its notes that searches have found.

_OPENCLAW_KEYS = {
    "id": "key",
    "content": "snippet",
    "created_at": "firstRecalledAt",
    "last_used_at": "lastRecalledAt",
    "access_count": "recallCount",
}


def _is_openclaw(file: File) -> bool:
    entries = top.get("entries") if isinstance(top := opening_json(file), dict) else None
    first = next(iter(entries.values()), None) if isinstance(entries, dict) else None
    return isinstance(first, dict) and first.keys() >= {"key", "snippet", "recallCount"}


def _read_openclaw(file: File, options: ReadOptions) -> Rows:
    entries = as_object(file, "entries", as_object(file, "line 1", file.json()).get("entries"))
    shape = Shape(
        lambda items: {field: items.take(key) for field, key in _OPENCLAW_KEYS.items()},
        ("firstRecalledAt", "lastRecalledAt"),
    )
    return shape.read(file.name, list(entries.values()), options)


OPENCLAW = RowReader("openclaw-recall", _is_openclaw, _read_openclaw)

# Generative Agents (Park et al., 2023): one persona's memory stream, on the simulation's clock.

_NODE = re.compile(r"node_\d+")


def _is_stream(file: File) -> bool:
    start = opening_json(file)
    key = next(iter(start), "") if isinstance(start, dict) else ""
    return bool(_NODE.fullmatch(key)) and isinstance(start[key], dict)


def _node(file: File, key: str, given: Any) -> Object | InputError:
    if not isinstance(given, dict):
        return malformed(file, shorten(key, 40), "this is not a JSON object")
    node = dict(given)
    poignancy, filling = number(node.get("poignancy")), node.get("filling")
    cited = filling if isinstance(filling, list) else [filling]
    node.pop("embedding_key", None)
    return fields.record(
        node,
        id=key,
        content=fields.take(node, "description"),
        type=labels(fields.take(node, "type")),
        created_at=fields.take(node, "created"),
        expires_at=fields.take(node, "expiration"),
        last_used_at=fields.take(node, "last_accessed"),
        importance=poignancy / 10 if poignancy is not None and 0 <= poignancy <= 10 else None,
        derived_from=[each for each in cited if isinstance(each, str) and _NODE.fullmatch(each)] or None,
    )


def _read_stream(file: File, options: ReadOptions) -> Rows:
    nodes = as_object(file, "line 1", document(file))
    return read_placed(file, [(shorten(key, 40), _node(file, key, nodes[key])) for key in nodes], options)


def _agent(path: str) -> str:
    """Every file counts from node_1, and lies in a folder named after its agent."""
    usual = ("bootstrap_memory", "associative_memory", "nodes.json")
    return next((part for part in reversed(PureWindowsPath(path).parts) if part not in usual), "agent")


# A node is never edited, and another run of the simulation gives its number to another node.
_BY_EVENT = Renumbered(_NODE.pattern, known_by=("created_at", "content"))
GENERATIVE_AGENTS = RowReader(
    "generative-agents", _is_stream, _read_stream, scope_from_path=_agent, renumbered=_BY_EVENT
)
