"""A store too large to hold: what is known of all its users, and a study of each on demand."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from threading import Lock

import polars as pl
from cachetools import LRUCache

from whyforget.api.parts import Parts, is_large
from whyforget.model.errors import InputError, Progress
from whyforget.model.memo import memo_for
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.store import Store
from whyforget.model.text import cap_label, count, fold, unaccented
from whyforget.present.report.command import Inputs, cluster_command
from whyforget.sources.live.live import Live
from whyforget.sources.opening import load_exam
from whyforget.sources.source import Source
from whyforget.sources.users.tables import CannotNarrowError
from whyforget.study import Study

_STUDIES_HELD = 8


@dataclass(frozen=True, eq=False)
class LargeStore:
    outline: Study
    """Its store knows every user and the dates, but ranks nobody."""
    users: pl.DataFrame
    """The largest first: each `scope`, its `memories`, and when it was `last_active`."""
    _parts: Parts
    _studies: LRUCache[str, Study] = field(default_factory=lambda: LRUCache(_STUDIES_HELD))
    _lock: Lock = field(default_factory=Lock)

    @classmethod
    def open(
        cls,
        source: Source,
        options: ReadOptions,
        log: str | Upload | None = None,
        exam: str | None = None,
        progress: Progress | None = None,
    ) -> "LargeStore | None":
        """None for a store that is to be read whole."""

        def never() -> Store:
            mend = "Choose a user, or run the command that Every user shows"
            raise InputError(source.names()[0], "this needs every user, and they are too many to hold", mend)

        parts = Parts(source, options, log, never)
        if not is_large(parts.extent):
            return None
        asked = None if exam is None else load_exam(exam)
        try:
            store = parts.user(None, asked, progress)
        except CannotNarrowError as why:
            if parts.extent.is_refused:
                parts.whole(why=why)  # which says why it cannot be
            return None
        outline = Study(
            store=store,
            policy=Policy(),
            exam=asked or store.exam,
            exam_file=exam,
            source=source,
            options=options,
            log=log,
            memo=memo_for(store),
        )
        sizes = pl.DataFrame({"scope": list(store.scopes), "memories": list(store.scopes.values())})
        users = sizes.join(parts.last_active(), "scope", maintain_order="left")
        return cls(outline, users.sort("memories", descending=True, maintain_order=True), parts)

    def study(self, scope: str, waiting: Callable[[], AbstractContextManager[object]] = nullcontext) -> Study:
        """`waiting` is entered while the user is read."""
        with self._lock:
            if scope not in self._studies:
                with waiting():
                    store = self._parts.first(scope, self.outline.exam)
                store.one_scope(scope)  # they may have gone since
                self._studies[scope] = replace(self.outline, store=store, scope=scope, memo=memo_for(store))
            return self._studies[scope]

    @property
    def held(self) -> str:
        return f"{count(int(self.users['memories'].sum()), 'memory')} of {count(self.users.height, 'user')}"

    @property
    def headline(self) -> str:
        return f"{self.held}: too many to open at once, so choose a user."

    def over_the_cap(self, policy: Policy) -> str:
        if policy.unit != "memories":
            return f"The cap is in {policy.unit}, so whom it binds for is not known until their text is read."
        over, cap = int((self.users["memories"] > policy.cap).sum()), cap_label(policy.cap, policy.unit)
        if not over:
            return f"No user has more stored than {cap}."
        have = "has" if over == 1 else "have"
        return f"{over:,} of {count(self.users.height, 'user')} {have} more stored than {cap}."

    @property
    def spread(self) -> str:
        """How large the users are, in a sentence."""
        sizes = self.users["memories"]
        most, least = sizes[0], sizes[-1]
        if most == least:
            return f"Each user has {count(most, 'memory')}."
        tenth, half = (sizes[len(sizes) // part] for part in (10, 2))
        return (
            f"Users have from {least:,} to {count(most, 'memory')}."
            f" Half have at most {half:,}, and nine in ten at most {tenth:,}."
        )

    def find(self, words: str) -> pl.DataFrame:
        """The `users` with these words in their name; one who has just that name comes first."""
        name, wanted = (unaccented(fold(each)) for each in (pl.col("scope"), pl.lit(words)))
        found = self.users.filter(name.str.contains(wanted, literal=True)) if words else self.users
        return found.sort(name != wanted, maintain_order=True) if words else found

    def command(self, policy: Policy, as_of: str | None) -> tuple[str, str]:
        """One that answers for every user, and what must be done first, if anything."""
        study, is_live = self.outline, isinstance(self.outline.source, Live)
        inputs = Inputs(
            store="memories.parquet" if is_live else study.source.names()[0],
            usage=None if study.log is None else str(study.log),
            options=study.options.model_copy(update={"table": None, "collection": None}),
            exam=study.exam_file,
            as_of=as_of,
        )
        first = "Export the store as Parquet or JSON Lines first: a cluster reads only files."
        return cluster_command(policy, inputs), first * is_live
