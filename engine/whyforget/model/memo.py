"""Results worked out once, and shared between the studies of one store."""

from collections.abc import Callable, Hashable
from functools import wraps
from threading import Condition
from typing import Any, Protocol, TypeVar, cast

from cachetools import LRUCache, cached
from cachetools.keys import hashkey

from whyforget.model.store import Store

Method = TypeVar("Method", bound=Callable[..., Any])
T = TypeVar("T")

ROOM_BYTES = 2**31
FEWEST, MOST = 16, 256


class Memo(Protocol):
    def __call__(self, key: Hashable, compute: Callable[[], T], /) -> T:
        """The result that is kept under the key, computed if there is none."""


def memo_for(store: Store) -> Memo:
    """A result may be as large as its store. Threads that ask for one at once share the work."""
    room = min(MOST, max(FEWEST, ROOM_BYTES // int(store.records.estimated_size() + 1)))
    remember = cached(LRUCache[Hashable, Any](room), key=lambda key, _: key, condition=Condition())
    return remember(lambda _, compute: compute())


def _remembered(key: str) -> Callable[[Method], Method]:
    def decorate(method: Method) -> Method:
        @wraps(method)
        def ask(study: Any, *arguments: Any, **named: Any) -> Any:
            asked = hashkey(method, getattr(study, key), *arguments, **named)
            return study.memo(asked, lambda: method(study, *arguments, **named))

        return cast(Method, ask)

    return decorate


remembered = _remembered("key")
for_every_cap = _remembered("ranking_key")
"""For a method that reads neither the cap nor the recall settings, target, margin or confidence."""
for_every_policy = _remembered("state_key")
"""For a method that reads only the memories as they stand on the date."""
