"""The front door."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

import polars as pl

from whyforget.api.ageing import Ageing
from whyforget.api.asking import Asking
from whyforget.api.compacting import Compacting
from whyforget.api.comparing import Comparing
from whyforget.api.early import check_files, check_settings
from whyforget.api.estimating import Estimating
from whyforget.api.examining import Examining
from whyforget.api.explaining import Explaining
from whyforget.api.exploring import Exploring
from whyforget.api.loading import load_exam, load_policy, options_of, source_of, with_remembered_searches
from whyforget.api.memo import memo_for
from whyforget.api.mending import Mending
from whyforget.api.parts import Parts
from whyforget.api.signing import Signing
from whyforget.api.syncing import Syncing
from whyforget.model.errors import UnusableLogError
from whyforget.model.exam import Exam
from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy
from whyforget.model.progress import Progress
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.store import Store
from whyforget.sources.live.live import Live
from whyforget.sources.naming import StoreName
from whyforget.sources.source import Source


class Study(
    Explaining,
    Mending,
    Syncing,
    Signing,
    Examining,
    Estimating,
    Comparing,
    Ageing,
    Exploring,
    Compacting,
    Asking,
    Shown,
):
    """A store with its policy, cap, exam, date and scope. It never changes: `replace` makes another.

    >>> study = Study.open("sample:priya", cap=16)
    >>> study.why("not eat meat").status
    'evicted'
    >>> study.replace(cap=17).why("not eat meat").status
    'kept'
    """

    @classmethod
    def open(
        cls,
        store: StoreName | Store | Source | object,
        *more: StoreName,
        policy: str | Path | Policy | None = None,
        cap: int | None = None,
        changes: Mapping[str, Any] | None = None,
        exam: str | Path | Exam | None = None,
        log: str | Path | Upload | None = None,
        as_of: str | date | None = None,
        scope: str | None = None,
        workspace: str | Path | None = None,
        options: ReadOptions | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Open a file, folder, sample or store in the workspace. Several load as one.

        With no `policy` or `exam`, those that come with the store are used. `log` is a usage log.
        With a `scope`, Parquet or a database is read for that user alone, and the rest on demand.
        """
        options = options or ReadOptions()
        source = source_of(store, *more, options=options, workspace=workspace)
        options, setup, version = options_of(source, options), source.remembered_log(), source.key()
        if log is None and setup.log and isinstance(source, Live):
            same: dict[str, Any] = {
                "policy": policy,
                "cap": cap,
                "changes": changes,
                "exam": exam,
                "as_of": as_of,
                "scope": scope,
            }
            again: Callable[..., Self] = partial(
                cast(Any, cls).open, workspace=workspace, progress=progress, **same
            )
            try:
                return again(source, log=setup.log).replace(uses_only=setup.uses_only)
            except UnusableLogError as error:
                return again(source.without_log(error))
        chosen = load_policy(policy or source.policy() or "default", changes)
        check_files(exam, log)
        check_settings(as_of=as_of)
        with ThreadPoolExecutor(1) as aside:  # a large exam is read while the store is
            asked = None if isinstance(exam, Exam | None) else aside.submit(load_exam, exam)
            # Which of other users' records it needs is known only once it is read.
            known = asked.result() if asked and scope is not None else exam
            read = Parts(source, options, log).first(
                scope, known if isinstance(known, Exam) else None, progress
            )
        if log is None:
            read = with_remembered_searches(read, setup)
        return cls(
            store=read,
            version=version,
            workspace=workspace,
            policy=chosen,
            exam=asked.result() if asked else exam if isinstance(exam, Exam) else read.exam,
            exam_file=str(exam) if asked else None,
            source=source,
            options=options,
            log=str(log) if isinstance(log, Path) else log,
            memo=memo_for(read),
        ).replace(cap=cap, as_of=as_of, scope=scope)

    def _headline(self) -> str:
        scope = "" if self.scope is None else f", user {self.scope}"
        return f"{self.store.name}{scope}, under policy {self.policy.name} at {self.cap_label}"

    def _table(self) -> pl.DataFrame:
        return self.memories()
