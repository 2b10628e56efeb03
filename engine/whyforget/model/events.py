"""Dated things that happen to a memory. Usage logs, the ledger and what-ifs all speak this language."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import polars as pl

from whyforget.model.record import TIME, Identity

EventKind = Literal["use", "confirm", "pin", "unpin", "retype", "supersede"]
ESTIMATED = "estimated"
"""The `value` of a use that our own search guessed, and the start of the id of such a question."""
FETCHED = "fetched"
"""The `value` of a use by id, which belongs to no search."""
EVENT = pl.Schema(
    {"scope": pl.String(), "id": pl.String(), "kind": pl.String(), "at": TIME, "value": pl.String()}
)


@dataclass(frozen=True)
class Event:
    """Something that happens to a memory.

    `value` is the new type for `retype`, and the successor's id for `supersede`.

    An event with no time is a what-if: it happens on the as-of date, whichever that is.
    """

    scope: str
    id: str
    kind: EventKind
    at: datetime | None = None
    value: str | None = None

    @property
    def described(self) -> str:
        nouns = {
            "use": "a use",
            "confirm": "a confirmation",
            "pin": "a pin",
            "retype": f"the type {self.value}",
        }
        return nouns.get(self.kind, self.kind)


def supersedes_itself(successors: Mapping[Identity, str | None], memory: Identity) -> bool:
    """Whether its successors lead back to it, so that none of them would be left."""
    seen, at = set(), memory
    while at not in seen and (id := successors.get(at)) is not None:
        seen.add(at)
        at = (memory[0], id)
    return bool(seen) and at == memory


def event_frame(events: Iterable[Event] = ()) -> pl.DataFrame:
    return pl.DataFrame([vars(event) for event in events], schema=EVENT)


SEARCH = pl.Schema(
    {
        "at": TIME,
        "scope": pl.String(),
        "question": pl.String(),
        "id": pl.String(),
        "search": pl.Int64(),
        "hidden": pl.Boolean(),
        "estimated": pl.Boolean(),
    }
)
"""A row for each hit that counts, best first within its `search`. Searches are numbered in time order.

`hidden`: the agent did not get it. `estimated`: the log names no hits, and this is our own search's.
"""
