"""What a study holds, and the steps that every question starts from."""

import dataclasses
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

from whyforget.api.loading import load_exam, load_policy
from whyforget.api.memo import Memo, for_every_cap, for_every_policy, memo_for
from whyforget.exam.evidence import Evidence, find_evidence
from whyforget.exam.grading import Grading, grade_evidence
from whyforget.exam.sweep import CONFIDENCE, MARGIN, TARGET
from whyforget.model.errors import InputError, Notice
from whyforget.model.events import Event
from whyforget.model.exam import Exam
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.store import Store
from whyforget.model.text import cap_label
from whyforget.model.times import parse_as_of
from whyforget.policy.files import changed
from whyforget.policy.plan import Plan, cut
from whyforget.policy.ranking import Ranking, line_up
from whyforget.policy.registry import SCORERS
from whyforget.recall.search import overridden
from whyforget.sources.live.live import Live
from whyforget.sources.saved import Saved
from whyforget.sources.source import Source


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Setting:
    store: Store
    policy: Policy
    exam: Exam | None = None
    as_of: str | None = None
    scope: str | None = None
    """None for every scope."""
    what_ifs: tuple[Event, ...] = ()
    target: float = TARGET
    margin: float = MARGIN
    confidence: float = CONFIDENCE

    # Where it all came from, so that a report can say how to repeat it.
    source: Source
    options: ReadOptions
    log: str | Upload | None = None
    uses_only: bool = False
    """The log gives uses, and has no say in the choice of cap or in the gate."""
    exam_file: str | None = None
    """None for the store's own exam, and for one that is in no file."""
    workspace: str | Path | None = None
    version: Hashable = None
    """Of the source, when it was read."""
    memo: Memo

    def replace(
        self, *, cap: int | None = None, changes: Mapping[str, Any] | None = None, **parts: Any
    ) -> Self:
        """Another study of the same store, with another `cap`, `policy`, `exam`, `as_of`, `scope`,
        `what_ifs`, `target`, `margin` or `confidence`. A policy's name alone keeps the other settings.
        """
        policy = parts.pop("policy", self.policy)
        if isinstance(policy, str) and policy in SCORERS:
            policy = changed(self.policy, {"name": policy})
        policy = load_policy(policy, changes)
        if "exam" in parts and parts["exam"] is not self.exam:
            is_file = not isinstance(parts["exam"], Exam | None)
            parts["exam_file"] = str(parts["exam"]) if is_file else None
            parts["exam"] = load_exam(parts["exam"]) if is_file else parts["exam"]
        if parts.get("as_of") is not None:
            parse_as_of(parts["as_of"])
            parts["as_of"] = str(parts["as_of"])
        if parts.get("scope") is not None:
            self.store.one_scope(parts["scope"])
        store = parts.get("store", self.store)
        holding = store.holding(parts.get("scope", self.scope), parts.get("exam", self.exam))
        if holding is not store:
            parts |= {"store": holding, "memo": memo_for(holding)}
        parts["what_ifs"] = tuple(parts.get("what_ifs", self.what_ifs))
        policy = policy if cap is None else changed(policy, {"cap": cap}, "`cap`")
        return dataclasses.replace(self, policy=policy, **parts)

    def reading(self, source: Source) -> Self:
        """The same settings, on a fresh reading."""
        exam = None if self.exam == self.store.exam else self.exam
        study: Self = cast(Any, self).open(
            source,
            policy=self.policy,
            exam=exam,
            log=self.log,
            options=self.options,
            workspace=self.workspace,
        )
        same = ("as_of", "scope", "what_ifs", "target", "margin", "confidence", "uses_only")
        return study.replace(**{name: getattr(self, name) for name in same})

    def with_recall(
        self, *, weight: float | None = None, limit: int | None = None, fallback: bool | None = None
    ) -> Self:
        """This study with another salience `weight`, a slice of `limit` memories, or `fallback` on or off."""
        recall = overridden(self.policy.recall, weight=weight, limit=limit, fallback=fallback)
        return self.replace(policy=self.policy.model_copy(update={"recall": recall}))

    @property
    def cap(self) -> int:
        """The policy's cap."""
        return self.policy.cap

    @property
    def cap_label(self) -> str:
        """The cap with its unit."""
        return cap_label(self.cap, self.policy.unit)

    @property
    def saved(self) -> Saved | None:
        """Where the store is in the workspace, if it was read from there or is a live one with a name."""
        if isinstance(self.source, Live):
            return self.source.record
        return self.source if isinstance(self.source, Saved) else None

    @cached_property
    def state_key(self) -> Hashable:
        # Results outlive a study, so "now" must not mean the first time that anyone asked.
        hour = f"{datetime.now(UTC):%F %H}" if str(self.as_of).strip().lower() == "now" else None
        return self.store.fingerprint, self.as_of, hour, self.scope, self.what_ifs

    @cached_property
    def ranking_key(self) -> Hashable:
        return self.state_key, self.policy.ranking_fingerprint, self.exam and self.exam.fingerprint

    @cached_property
    def key(self) -> Hashable:
        """Equal for studies that give the same answers."""
        return self.ranking_key, self.policy.fingerprint, self.target, self.margin, self.confidence

    @cached_property
    def ranking(self) -> Ranking:
        """The order in which the policy lets memories go."""

        def rank() -> Ranking:
            lineup = self.memo(
                (self.state_key, self.policy.lineup_fingerprint),
                lambda: line_up(self.store, self.policy, self.as_of, self.scope, self.what_ifs),
            )
            return cast(Ranking, lineup.rank(self.policy))

        shared: Ranking = self.memo(("ranking", self.state_key, self.policy.ranking_fingerprint), rank)
        return shared if shared.policy == self.policy else dataclasses.replace(shared, policy=self.policy)

    @cached_property
    def grading(self) -> Grading | None:
        """The cap that each question needs; None if there is no exam, or none of its questions applies."""
        if self.exam is None or (shared := self._graded()).questions.is_empty():
            return None
        return dataclasses.replace(shared, ranking=self.ranking)

    def graded(self) -> Grading:
        """`grading`, for questions that make no sense without an exam."""
        if self.exam is None:
            raise InputError(self.store.name, "this store brings no exam", 'Name one with `exam="FILE"`')
        return self.grading or self._graded()

    @for_every_cap
    def _graded(self) -> Grading:
        assert self.exam is not None
        return grade_evidence(self.ranking, self.exam, self._evidence(self.exam.fingerprint))

    @for_every_policy
    def _evidence(self, _exam_fingerprint: str) -> Evidence:
        assert self.exam is not None
        return find_evidence(self.ranking, self.exam)

    def plan(self) -> Plan:
        """Every memory's rank and status at the cap."""
        return self._plan

    @cached_property
    def _plan(self) -> Plan:
        return cut(self.ranking)

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was assumed or passed over in reading the store, ranking it and grading the exam."""
        return (*self.plan().notices, *(self.grading.notices if self.grading else ()))

    @property
    def shared_notices(self) -> tuple[Notice, ...]:
        """Those that hold whichever the policy."""
        return (*self.store.notices, *(self.grading.cautions if self.grading else ()))

    def within_one_scope(self) -> Self:
        """For work that cannot cross scopes. A store of several must be told which."""
        return self.replace(scope=self.store.one_scope(self.scope))
