"""The MCP memory server's graph, and its forks': a line for each entity and relation, or a list of each."""

from collections.abc import Iterator
from typing import Any

from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions
from whyforget.model.text import count, quote
from whyforget.read.files import File, parse_lines
from whyforget.read.reader import RowReader
from whyforget.read.rows import Object, Rows
from whyforget.read.systems.fields import head, labels, opening_json, record, take
from whyforget.read.systems.listing import Placed, as_list, as_object, malformed, read_placed
from whyforget.read.systems.markdown_blocks import date_of_item

_LISTS = {"entities": "entity", "relations": "relation", "relationships": "relation"}
_FROM, _TO = ("from", "source", "from_entity"), ("to", "target", "to_entity")
_VERB = ("relationType", "relation_type", "relation", "type")
_LINES_SEARCHED = 5


def _is_part(value: Any) -> bool:
    if not isinstance(value, dict) or "content" in value:
        return False
    is_bare = value.keys() - {"entity_type"} == {"name", "observations"}
    is_entity = is_bare or "entity" in (value.get("type"), value.get("_type"))
    return (is_entity and "observations" in value) or "relationType" in value or "entityType" in value


def _is_whole(value: Any) -> bool:
    if not isinstance(value, dict) or "memories" in value:
        return False
    return any(isinstance(parts := _listed(value, key), list) and any(map(_is_part, parts)) for key in _LISTS)


def _listed(graph: Object, key: str) -> Any:
    """Entities may stand under their names, and give their own kind as `type`."""
    parts = graph.get(key)
    if isinstance(parts, dict):
        parts = [{"name": name} | part if isinstance(part, dict) else part for name, part in parts.items()]
    if key != "entities" or not isinstance(parts, list):
        return parts
    return [_typed(part) if isinstance(part, dict) and "observations" in part else part for part in parts]


def _typed(entity: Object) -> Object:
    if "entityType" in entity or entity.get("type") in (None, "entity"):
        return entity
    return entity | {"entityType": entity["type"], "type": "entity"}


def _is_marker(value: Any) -> bool:
    """A line such as {"type": "_aim"}, by which a server knows its own file."""
    return isinstance(value, dict) and str(value.get("type", value.get("_type"))).startswith("_")


def _is_graph(file: File) -> bool:
    first = opening_json(file)
    if _is_marker(first) and "content" not in first:
        lines = head(file).split("\n", _LINES_SEARCHED)[1:_LINES_SEARCHED]
        return any(_is_part(opening_json(File(file.name, line.encode()))) for line in lines)
    return _is_part(first) or _is_whole(first)


def _parts(file: File) -> Iterator[tuple[str, Any]]:
    """Each entity or relation with its place; in its stead the fault, for a line that is not JSON."""
    if _is_whole(opening_json(file)):
        graph = file.json()
        for key, noun in _LISTS.items():
            for number, part in enumerate(as_list(file, key, _listed(graph, key)), start=1):
                yield f"{noun} {number}", part
    else:
        yield from ((f"line {number}", value) for number, value in parse_lines(file))


def _observation(entity: Object, given: Any, **fields: Any) -> Object:
    if not isinstance(given, dict):
        day = date_of_item(given) if isinstance(given, str) else None
        return record(dict(entity), content=given, created_at=day, **fields)
    own = dict(given)
    fields |= {
        "content": take(own, "content", "text", "observation", "value"),
        "created_at": take(own, "created_at", "createdAt", "timestamp", "date", "addedAt"),
        "confirmed_at": take(own, "updated_at", "updatedAt"),
    }
    return record(entity | own, **fields)


def _memories(file: File, place: str, value: Any) -> list[Placed]:
    part = as_object(file, place, value)
    if _is_marker(part) and not _is_part(part):
        return []
    kind = take(part, *(key for key in ("type", "_type") if part.get(key) in _LISTS.values()))
    if kind != "entity" and all(part.keys() & keys for keys in (_FROM, _VERB, _TO)):
        one, verb, other = (next(part[key] for key in keys if key in part) for keys in (_FROM, _VERB, _TO))
        text = f"{one} {str(verb).replace('_', ' ')} {other}"
        return [(place, record(part, content=text, scope=one, topic="relation"))]
    if kind == "entity" or (not kind and "name" in part and part.keys() & {"observations", "entityType"}):
        name, topic = take(part, "name"), labels(take(part, "entityType", "entity_type"))
        observations = as_list(file, f"{place}, observations", take(part, "observations"))
        return [
            (f"{place}, observation {at}", _observation(part, given, scope=name, topic=topic))
            for at, given in enumerate(observations, start=1)
        ]
    raise malformed(file, place, "this is neither an entity nor a whole relation")


def _read(file: File, options: ReadOptions) -> Rows:
    placed: list[Placed] = []
    bare: list[str] = []
    for place, value in _parts(file):
        try:
            found = _memories(file, place, value)
        except InputError as fault:
            found = [(place, fault)]
        placed += found
        if not found and not _is_marker(value) and value.get("name"):
            bare.append(str(value["name"]))
    rows = read_placed(file, placed, options)
    if not bare:
        return rows
    which = f"{count(len(bare), 'entity')}, from {quote(bare[0])}"
    return rows.noting("not-read", f"Without observations, and so with no memory: {which}.")


GRAPH = RowReader("mcp-memory", _is_graph, _read)
