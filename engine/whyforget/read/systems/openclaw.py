"""OpenClaw's short-term recall store: the passages of its notes that searches have found."""

from whyforget.model.reading import ReadOptions
from whyforget.read.files import File
from whyforget.read.reader import Reading, RowReader
from whyforget.read.systems.fields import Columns, Items, opening_json
from whyforget.read.systems.listing import Shape, as_object


def _memories(items: Items) -> Columns:
    return {
        "id": items.take("key"),
        "content": items.take("snippet"),
        "created_at": items.take("firstRecalledAt"),
        "last_used_at": items.take("lastRecalledAt"),
        "access_count": items.take("recallCount"),
    }


def _is_recall(file: File) -> bool:
    entries = top.get("entries") if isinstance(top := opening_json(file), dict) else None
    first = next(iter(entries.values()), None) if isinstance(entries, dict) else None
    return isinstance(first, dict) and first.keys() >= {"key", "snippet", "recallCount"}


def _read(file: File, options: ReadOptions) -> Reading:
    entries = as_object(file, "entries", as_object(file, "line 1", file.json()).get("entries"))
    shape = Shape(_memories, ("firstRecalledAt", "lastRecalledAt"))
    return shape.read(file.name, list(entries.values()), options)


RECALL = RowReader("openclaw-recall", _is_recall, _read)
