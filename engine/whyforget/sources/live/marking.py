"""Writing marks to a live store, and recording each batch once it is safely there."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from whyforget.model.errors import NOTHING_CHANGED, InputError
from whyforget.model.passes import CHANGE
from whyforget.model.record import IDENTITY, Identity
from whyforget.model.store import Store
from whyforget.model.text import count
from whyforget.sources.live.live import Live


@dataclass
class Marker:
    live: Live
    store: Store | None
    """As it was read; None if it could not be."""
    record: Callable[[str, Iterable[Identity]], None]
    changed: int = 0

    def write(self, changes: pl.DataFrame) -> pl.DataFrame:
        """Gives the `changes`, with those that the agent got to first as `left alone`.

        Restoring comes first, so that a pass which dies half way has hidden too little, not too much.
        """
        done: list[int] = []
        marks = None if self.store is None else self.store.live_marks
        with self._owning_up():
            for change in ("restored", "hidden"):
                wanted = changes.filter(change=change)
                handles = [marks.handles[listed] for listed in wanted["listed"]] if marks else []
                for batch in self._batches(handles, hidden=change == "hidden"):
                    written = wanted[list(batch)]
                    self.record(change, written.select(IDENTITY).rows())
                    done.extend(written["listed"])
        outcome = pl.when(pl.col("listed").is_in(done)).then("change").otherwise(pl.lit("left alone"))
        return changes.with_columns(change=outcome).select(list(CHANGE))

    def clear_the_rest(self, but: Sequence[int]) -> int:
        """Every mark that is left, readable or not, `but` those at these places. Gives how many."""
        marks = None if self.store is None else self.store.live_marks
        stay = [marks.handles[listed] for listed in but] if marks else []
        with self._owning_up():
            rest = [handle for handle in self.live.marked() if handle not in stay]
            return sum(map(len, self._batches(rest, hidden=False)))

    def _batches(self, handles: Sequence[object], *, hidden: bool) -> Iterator[Sequence[int]]:
        for batch in filter(len, self.live.mark(handles, hidden) if handles else ()):
            self.changed += len(batch)
            yield batch

    @contextmanager
    def _owning_up(self) -> Iterator[None]:
        """A failure half way must say that marks were written."""
        try:
            yield
        except InputError as error:
            if not self.changed:
                raise
            done = (
                f"{count(self.changed, 'mark')} had been changed by then, and the next run finishes the rest"
            )
            mend = error.mend.removeprefix(NOTHING_CHANGED).strip()
            raise InputError(error.place, error.problem, f"{done}. {mend}") from error
