"""Generative Agents (Park et al., 2023): one persona's memory stream, on the simulation's clock."""

import re
from pathlib import PureWindowsPath

from whyforget.model.reading import ReadOptions
from whyforget.model.text import shorten
from whyforget.read.bad_rows import Skipping
from whyforget.read.files import File
from whyforget.read.reader import Reading, Renumbered, RowReader
from whyforget.read.systems.fields import Object, labels, number, opening_json, record, take
from whyforget.read.systems.listing import as_object, document, reading

_NODE = re.compile(r"node_\d+")


def _is_stream(file: File) -> bool:
    start = opening_json(file)
    key = next(iter(start), "") if isinstance(start, dict) else ""
    return bool(_NODE.fullmatch(key)) and isinstance(start[key], dict)


def _memory(key: str, node: Object) -> Object:
    poignancy, filling = number(node.get("poignancy")), node.get("filling")
    cited = filling if isinstance(filling, list) else [filling]
    node.pop("embedding_key", None)
    return record(
        node,
        id=key,
        content=take(node, "description"),
        type=labels(take(node, "type")),
        created_at=take(node, "created"),
        expires_at=take(node, "expiration"),
        last_used_at=take(node, "last_accessed"),
        importance=poignancy / 10 if poignancy is not None and 0 <= poignancy <= 10 else None,
        derived_from=[each for each in cited if isinstance(each, str) and _NODE.fullmatch(each)] or None,
    )


def _read(file: File, options: ReadOptions) -> Reading:
    placed, skipping = [], Skipping(options)
    for key, node in as_object(file, "line 1", document(file)).items():
        place = shorten(key, 40)
        with skipping:
            placed.append((place, _memory(key, as_object(file, place, node))))
    return skipping.noted_in(reading(file, placed))


def _agent(path: str) -> str:
    """Every file counts from node_1, and lies in a folder named after its agent."""
    usual = ("bootstrap_memory", "associative_memory", "nodes.json")
    return next((part for part in reversed(PureWindowsPath(path).parts) if part not in usual), "agent")


# A node is never edited, and another run of the simulation gives its number to another node.
_BY_EVENT = Renumbered(_NODE.pattern, known_by=("created_at", "content"))
NODES = RowReader("generative-agents", _is_stream, _read, scope_from_path=_agent, renumbered=_BY_EVENT)
