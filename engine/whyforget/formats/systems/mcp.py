"""The MCP memory server's file: a line for each entity and each relation."""

from whyforget.formats.reader import Reading, RowReader
from whyforget.formats.systems.fields import labels, record, take
from whyforget.formats.systems.listing import Placed, as_list, as_object, json_lines, malformed, reading
from whyforget.formats.systems.sniff import opening_json
from whyforget.formats.text.file import File
from whyforget.model.reading import ReadOptions


def _is_graph(file: File) -> bool:
    first = opening_json(file)
    if not isinstance(first, dict) or "content" in first:
        return False
    return (
        (first.get("type") == "entity" and "observations" in first)
        or "relationType" in first
        or "entityType" in first
    )


def _read(file: File, _: ReadOptions) -> Reading:
    placed: list[Placed] = []
    for number, value in json_lines(file):
        place = f"line {number}"
        line = as_object(file, place, value)
        kind = take(line, "type")
        if kind == "entity":
            name, topic = take(line, "name"), labels(take(line, "entityType"))
            texts = as_list(file, f"{place}, observations", take(line, "observations"))
            placed += [
                (f"{place}, observation {at}", record(dict(line), content=text, scope=name, topic=topic))
                for at, text in enumerate(texts, start=1)
            ]
        elif kind == "relation" and line.keys() >= {"from", "relationType", "to"}:
            text = f"{line['from']} {str(line['relationType']).replace('_', ' ')} {line['to']}"
            placed.append((place, record(line, content=text, scope=line["from"], topic="relation")))
        else:
            raise malformed(file, place, "this is neither an entity nor a whole relation")
    return reading(file, placed)


GRAPH = RowReader("mcp-memory", _is_graph, _read)
