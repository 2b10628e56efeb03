"""Letta: the memory blocks of an agent file, and archival passages. Tools are never looked at."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from whyforget.model.reading import ReadOptions
from whyforget.read.files import File
from whyforget.read.reader import DefaultLimit, Renumbered, RowReader
from whyforget.read.rows import Columns, Object, Rows, numbered
from whyforget.read.systems.fields import CLOCK_KEYS, Items, each, labels, opening_json
from whyforget.read.systems.listing import Shape, as_list, as_object, document, listing_reader

_OWNER = "listed by"
_AGENT_KEYS = {"block_ids", "memory_blocks", "core_memory", "agent_type"}
_PASSAGE_KEYS = {"archive_id", "embedding_config", "file_id", "source_id"}


def _is_agent_file(file: File) -> bool:
    start = opening_json(file)
    if not isinstance(start, dict) or "content" in start:
        return False
    if isinstance(agents := start.get("agents"), list):
        return "blocks" in start or any(isinstance(one, dict) and one.keys() & _AGENT_KEYS for one in agents)
    return isinstance(start.get("core_memory"), list)


def _blocks(file: File) -> Iterator[tuple[int, Any]]:
    """Each block that has text, with the name of the first agent that lists it. Namesakes are numbered."""
    agent_file = as_object(file, "line 1", document(file))
    owners: dict[str, Any] = {}
    namesakes: Counter[str] = Counter()
    for number, listed in enumerate(as_list(file, "agents", agent_file.get("agents")), start=1):
        agent = as_object(file, f"agent {number}", listed)
        name = agent.get("name")
        namesakes[str(name)] += 1
        if (place := namesakes[str(name)]) > 1:
            name = f"{name or 'agent'} {place}"
        for block_id in as_list(file, f"block_ids of agent {number}", agent.get("block_ids")):
            owners.setdefault(str(block_id), name)
    key = "core_memory" if "core_memory" in agent_file else "blocks"
    for number, block in enumerate(as_list(file, key, agent_file.get(key)), start=1):
        if not isinstance(block, dict):
            yield number, block
        elif text := str(block.get("value") or "").strip():
            owner = owners.get(str(block.get("id")), agent_file.get("name"))
            yield number, block | {"value": text, _OWNER: owner}


def _shared(items: Items) -> Columns:
    return items.usual() | {"retired_as": ["deleted" if gone else None for gone in items.take("is_deleted")]}


def _block_fields(items: Items) -> Columns:
    return _shared(items) | {
        "content": items.take("value"),
        "scope": [block.pop(_OWNER, None) for block in items.objects],
        "topic": each(labels, items.take("label")),
        # The agent cannot write to such a block, so its owner did.
        "authority": [1 if read_only is True else None for read_only in items.get("read_only")],
    }


def _read_agent_file(file: File, options: ReadOptions) -> Rows:
    blocks = dict(_blocks(file))
    return Shape(_block_fields).read(file.name, [*blocks.values()], options, numbered("block", [*blocks]))


def _is_passages(first: Object, wrapper: Object) -> bool:
    if "results" in wrapper and first.keys() >= {"content", "timestamp"}:
        return True
    named = str(first.get("id")).startswith("passage-")
    if "content" in first:
        return named and "timestamp" in first
    return "text" in first and (named or "archive_id" in first or len(first.keys() & _PASSAGE_KEYS) > 1)


def _passages(items: Items) -> Columns:
    created = items.take("created_at", "timestamp")
    return _shared(items) | {
        "content": items.take("text", "content"),
        "scope": items.take("archive_id"),
        "derived_from": [[str(name)] if name else None for name in items.get("file_name")],
        "created_at": created,
    }


_BY_LABEL = Renumbered(r"block-\d+", known_by=("topic",), person="human")
AGENT_FILE = RowReader("letta-af", _is_agent_file, _read_agent_file, cites_outside=True, renumbered=_BY_LABEL)
_PAGE = DefaultLimit({100: "after=<the last id>, until a page is empty"}, per_scope=True)
_PASSAGES = Shape(_passages, (*CLOCK_KEYS, "timestamp"))
PASSAGES = listing_reader("letta-passages", _is_passages, _PASSAGES, default_limit=_PAGE, cites_outside=True)
