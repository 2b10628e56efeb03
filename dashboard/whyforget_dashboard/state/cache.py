"""A cache bounded by the memory that it keeps alive.

Results share most of their weight: a grading holds its ranking, which holds its store. Caches that
add up a size for each entry would count those many times, so this one counts each frame once.
"""

import sys
from collections import Counter, OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Lock
from types import MethodType

import numpy as np
import polars as pl

MOST_ENTRIES = 256
ROOM_FOR_LARGEST = 3
"""The budget stretches to this many of the largest result, or one huge store would never stay cached."""
_SAMPLED = 8


def weigh(value: object) -> dict[int, int]:
    """Estimated bytes of what `value` keeps alive, by the identity of each frame, array or object."""
    parts: dict[int, int] = {}
    seen: set[int] = set()

    def loose_bytes(item: object) -> int:
        if id(item) in seen:
            return 0
        seen.add(id(item))
        if isinstance(item, pl.DataFrame | pl.Series):
            parts[id(item)] = int(item.estimated_size())
        elif isinstance(item, np.ndarray):
            parts[id(item)] = item.nbytes
        elif isinstance(item, MethodType):
            return loose_bytes(item.__self__)
        elif isinstance(item, dict | list | tuple | set | frozenset):
            members = list(item.values() if isinstance(item, dict) else item)
            sample = members[:: max(1, len(members) // _SAMPLED)]
            return sys.getsizeof(item) + sum(map(loose_bytes, sample)) * len(members) // max(1, len(sample))
        elif type(item).__module__.startswith("whyforget") and hasattr(item, "__dict__"):
            parts[id(item)] = sum(map(loose_bytes, list(vars(item).values())))
        else:
            return sys.getsizeof(item)
        return 0

    loose = loose_bytes(value)
    return {id(value): loose} | parts


class _Scales:
    """A running total, since adding every entry up again would slow each slider as the cache fills."""

    def __init__(self) -> None:
        self.total = 0
        self._sizes: dict[int, int] = {}
        self._holders: Counter[int] = Counter()

    def add(self, parts: dict[int, int]) -> None:
        self._holders.update(parts.keys())
        for part, size in parts.items():
            self.total += size - self._sizes.get(part, 0)
        self._sizes |= parts

    def remove(self, parts: dict[int, int]) -> None:
        for part in parts:
            self._holders[part] -= 1
            if not self._holders[part]:
                del self._holders[part]
                self.total -= self._sizes.pop(part)


@dataclass
class _Entry:
    lock: Lock = field(default_factory=Lock)
    is_computed: bool = False
    value: object = None
    parts: dict[int, int] = field(default_factory=dict)
    size: int = 0


class Cache:
    """The least recently used go first. Tabs that ask for one key at once share one computation."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._scales = _Scales()
        self._lock = Lock()

    def get(self, key: str, compute: Callable[[], object]) -> object:
        with self._lock:
            entry = self._entries.setdefault(key, _Entry())
            self._entries.move_to_end(key)
        with entry.lock:
            if not entry.is_computed:
                try:
                    entry.value, entry.is_computed = compute(), True
                    self._count(key, entry, weigh(entry.value))
                finally:
                    self._trim()
            return entry.value

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._scales = _Scales()

    def _count(self, key: str, entry: _Entry, parts: dict[int, int]) -> None:
        with self._lock:
            if self._entries.get(key) is entry:  # it may have been dropped while it was computed
                entry.parts, entry.size = parts, sum(parts.values())
                self._scales.add(parts)

    def _trim(self) -> None:
        with self._lock:
            largest = max((entry.size for entry in self._entries.values()), default=0)
            room = max(self._budget, ROOM_FOR_LARGEST * largest)
            while self._scales.total > room or len(self._entries) > MOST_ENTRIES:
                self._scales.remove(self._entries.popitem(last=False)[1].parts)
