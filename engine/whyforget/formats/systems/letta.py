"""Letta: the memory blocks of an agent file, and archival passages. Tools are never looked at."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from whyforget.formats.reader import DefaultLimit, Reading, Renumbered, RowReader
from whyforget.formats.skipping import Skipping
from whyforget.formats.systems.fields import Object, clock, labels, record, take
from whyforget.formats.systems.listing import as_list, as_object, document, listing_reader, reading
from whyforget.formats.systems.sniff import opening_json
from whyforget.formats.systems.times import CLOCK_KEYS, respell_times
from whyforget.formats.text.file import File
from whyforget.model.reading import ReadOptions

_AGENT_KEYS = {"block_ids", "memory_blocks", "core_memory", "agent_type"}
_PASSAGE_KEYS = {"archive_id", "embedding_config", "file_id", "source_id"}


def _is_agent_file(file: File) -> bool:
    start = opening_json(file)
    if not isinstance(start, dict) or "content" in start:
        return False
    agents = start.get("agents")
    if isinstance(agents, list):
        return "blocks" in start or any(
            isinstance(each, dict) and each.keys() & _AGENT_KEYS for each in agents
        )
    return isinstance(start.get("core_memory"), list)


def _blocks(file: File, skipping: Skipping) -> Iterator[tuple[Any, Object]]:
    """Each block, with the name of the first agent that lists it. Namesakes are numbered."""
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
    for number, listed in enumerate(as_list(file, key, agent_file.get(key)), start=1):
        block: Object = {}  # an empty block is no memory, and keeps the later ones' numbers
        with skipping:
            block = as_object(file, f"block {number}", listed)
        yield owners.get(str(block.get("id")), agent_file.get("name")), block


def _read_agent_file(file: File, options: ReadOptions) -> Reading:
    skipping = Skipping(options)
    blocks = list(_blocks(file, skipping))
    respell_times([block for _, block in blocks], CLOCK_KEYS, options)
    placed = []
    for number, (owner, block) in enumerate(blocks, start=1):
        if text := str(take(block, "value") or "").strip():
            memory = record(
                block,
                id=take(block, "id"),
                content=text,
                scope=owner,
                topic=labels(take(block, "label")),
                # The agent cannot write to such a block, so its owner did.
                authority=1 if block.get("read_only") is True else None,
                retired_as="deleted" if take(block, "is_deleted") else None,
                **clock(take(block, "created_at"), take(block, "updated_at")),
            )
            placed.append((f"block {number}", memory))
    return skipping.noted_in(reading(file, placed))


def _is_passages(first: Object, wrapper: Object) -> bool:
    if "results" in wrapper and first.keys() >= {"content", "timestamp"}:
        return True
    named = str(first.get("id")).startswith("passage-")
    if "content" in first:
        return named and "timestamp" in first
    return "text" in first and (named or "archive_id" in first or len(first.keys() & _PASSAGE_KEYS) > 1)


def _passage(item: Object) -> Object:
    return record(
        item,
        id=take(item, "id"),
        content=take(item, "text", "content"),
        scope=take(item, "archive_id"),
        derived_from=[str(item["file_name"])] if item.get("file_name") else None,
        retired_as="deleted" if take(item, "is_deleted") else None,
        **clock(take(item, "created_at", "timestamp"), take(item, "updated_at")),
    )


_BY_LABEL = Renumbered(r"block-\d+", known_by=("topic",), person="human")
AGENT_FILE = RowReader("letta-af", _is_agent_file, _read_agent_file, cites_outside=True, renumbered=_BY_LABEL)
_PAGE = DefaultLimit({100: "after=<the last id>, until a page is empty"}, per_scope=True)
PASSAGES = listing_reader(
    "letta-passages",
    _is_passages,
    _passage,
    (*CLOCK_KEYS, "timestamp"),
    default_limit=_PAGE,
    cites_outside=True,
)
