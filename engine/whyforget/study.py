"""The front door: a store with its policy, cap, exam, date and scope."""

import dataclasses
import io
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from whyforget import audit
from whyforget.caps.backtest import (
    Backtest,
    RealMisses,
    TrafficDecision,
    named_hits,
)
from whyforget.caps.benefit import Benefit, HitCounts, Pricing, count_hits
from whyforget.caps.capacity import Capacity, Fleet, Group, worst_losses
from whyforget.caps.ceiling import SECONDS, Ceiling
from whyforget.caps.compare import Board, Comparison, Leaderboard, log_board, rival_of
from whyforget.caps.decision import Decision
from whyforget.caps.forecast import Forecast
from whyforget.caps.gate import Check
from whyforget.caps.grading import Evidence, Grading, find_evidence, grade_evidence, label_memories
from whyforget.caps.lifespans import Lifespans, has_lifespans, with_one_half_life
from whyforget.caps.recalled import recall_exam, recalled_sentence
from whyforget.caps.replay import Replay, Traffic, replay, traffic_of
from whyforget.caps.sweep import CONFIDENCE, MARGIN, TARGET, check_target
from whyforget.caps.tiers import TierHistory, span
from whyforget.caps.tuning import Tuning
from whyforget.caps.verdict import CapVerdict, CapVerdicts, Harm
from whyforget.claims.judge import judge_named
from whyforget.cluster.reader import open_store
from whyforget.compaction.lineage import Lineage, StoredSummary, without_sources
from whyforget.compaction.loops import Drift, drift
from whyforget.compaction.summariser import TIMEOUT, SummariserRun, summariser_drift
from whyforget.compaction.summary import Summary, rederive, summarise, worth_sentence
from whyforget.health import inspection
from whyforget.health.checks import (
    check_health,
    poor_memories,
)
from whyforget.health.findings import Health
from whyforget.health.fitting import Fit, fit
from whyforget.health.mends import Mend, effect_sentence, exam_after, sure_mends
from whyforget.history.diff import Diff
from whyforget.history.exports import Export, exports_from
from whyforget.model.enforcement import Enforcement, Pass
from whyforget.model.errors import InputError, Notice, Progress
from whyforget.model.exam import Exam
from whyforget.model.memo import Memo, for_every_cap, for_every_policy, memo_for, remembered
from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy
from whyforget.model.reading import ReadOptions, Upload
from whyforget.model.record import Event, Identity
from whyforget.model.safety import is_safety_fact
from whyforget.model.store import Store
from whyforget.model.times import ExportDate, parse_as_of
from whyforget.policy.files import changed
from whyforget.policy.plan import Plan, cut
from whyforget.policy.ranking import Lineup, Ranking, line_up, matching
from whyforget.policy.registry import SCORERS, scorer_named
from whyforget.present.answer import Answer, Dossier, Why
from whyforget.present.report.command import Inputs, check_command
from whyforget.present.report.exports import PART_ROWS, demotions, export_to, write_export
from whyforget.read.writing import records_jsonl, write_file
from whyforget.recall.hybrid import DEFAULT_MODEL
from whyforget.recall.language import not_covered
from whyforget.recall.search import (
    BY_WORDS,
    Recall,
    Searcher,
    SearchOptions,
    fetch,
    overridden,
    slice_width,
)
from whyforget.sources.live.live import Live
from whyforget.sources.naming import StoreName
from whyforget.sources.opening import (
    check_settings,
    load_exam,
    load_policy,
    load_store,
    memory_file,
    options_of,
    source_of,
)
from whyforget.sources.saved import Saved, open_workspace
from whyforget.sources.source import Source

if TYPE_CHECKING:
    from whyforget.enforcement.saving import Written
    from whyforget.workspace.workspace import Workspace


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Shown):
    """A store with its policy, cap, exam, date and scope. It never changes: `replace` makes another.

    >>> study = Study.open("sample:priya", cap=16)
    >>> study.why("not eat meat").status
    'evicted'
    >>> study.replace(cap=17).why("not eat meat").status
    'kept'
    """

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
        chosen = load_policy(policy or source.policy() or "default", changes)
        check_settings(as_of=as_of)
        read = open_store(source, options_of(source, options), log, exam, scope, progress)
        study = cls(**vars(read), policy=chosen, workspace=workspace, memo=memo_for(read.store))
        return study.replace(cap=cap, as_of=as_of, scope=scope)

    def _headline(self) -> str:
        scope = "" if self.scope is None else f", user {self.scope}"
        return f"{self.store.name}{scope}, under policy {self.policy.name} at {self.policy.cap_label}"

    def _table(self) -> pl.DataFrame:
        return self.memories()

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
            parts["exam"] = load_exam(parts["exam"], self.options) if is_file else parts["exam"]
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
        key = "ranking", self.state_key, self.policy.ranking_fingerprint
        shared = self.memo(key, lambda: self._lineup(self.policy.lineup_fingerprint).rank(self.policy))
        return shared if shared.policy == self.policy else dataclasses.replace(shared, policy=self.policy)

    @for_every_policy
    def _lineup(self, _fingerprint: Hashable) -> Lineup:
        return line_up(self.store, self.policy, self.as_of, self.scope, self.what_ifs)

    @cached_property
    def grading(self) -> Grading | None:
        """The cap that each question needs; None if there is no exam, or none of its questions applies."""
        if self.exam is None or (shared := self._shared_grading()).questions.is_empty():
            return None
        return dataclasses.replace(shared, ranking=self.ranking)

    def _graded(self) -> Grading:
        """`grading`, for questions that make no sense without an exam."""
        if self.exam is None:
            raise InputError(self.store.name, "this store brings no exam", 'Name one with `exam="FILE"`')
        return self.grading or self._shared_grading()

    @for_every_cap
    def _shared_grading(self) -> Grading:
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

    def _within_one_scope(self) -> Self:
        """For work that cannot cross scopes. A store of several must be told which."""
        return self.replace(scope=self.store.one_scope(self.scope))

    # What the policy does to each memory, and why.

    def verdict(self) -> CapVerdict:
        """What the cap does, in a sentence."""
        return self.verdicts().at(self.cap)

    def harm(self) -> Harm | None:
        """The critical question that fails at the cap, or else the safety fact that is lost."""
        return self.verdicts().harm(self.cap)

    @for_every_cap
    def verdicts(self) -> CapVerdicts:
        """The verdict `at` any cap."""
        memories = self.ranking.memories["row", "content", "rewordings"]
        # The search is slow, and only a reworded memory has another text on another date.
        key = "safety", self.store.fingerprint, self.scope, memories["rewordings"].count() and self.state_key
        safety = self.memo(key, lambda: memories.filter(is_safety_fact())["row"])
        return CapVerdicts(self.ranking, self.grading, safety)

    def memories(self) -> pl.DataFrame:
        """Each scope's memories, best first."""
        columns = ("scope", "rank", "status", "strength", "id", "content")
        listed = self.plan().memories.select(*columns, **self.ranking.place)
        return listed.sort("scope", "rank", nulls_last=True, maintain_order=True)

    def find(self, words: str) -> pl.DataFrame:
        """The memories with this id or these words, or with no words all, best first."""
        labelled = self.plan().memories.with_columns(exam=label_memories(self.ranking, self.grading))
        found = matching(labelled, words) if words.strip() else labelled
        shown = found.select(
            "rank", "status", "strength", "exam", "content", "id", "scope", **self.ranking.place
        )
        return shown.sort("rank", "id", nulls_last=True)

    # What a store holds, and what is wrong with it.

    @remembered
    def inspect(self) -> inspection.Inspection:
        """How many memories there are, and which signals they really have."""
        return inspection.inspect(self.plan())

    @remembered
    def health(self, *, hybrid: bool = False) -> Health:
        """Conflicts, secrets, safety facts at risk and more. With `hybrid`, a model suggests more."""
        plan = self.plan()
        findings = check_health(plan, DEFAULT_MODEL if hybrid else None, audit.earlier_wordings(self))
        merges = sure_mends((finding for finding in findings if finding.kind == "duplicate"), plan)
        merge = self._effect_of(merges, "Merging the duplicates")
        return Health(findings, merge or None, not_covered(plan.memories["content"]))

    def inferred(self) -> pl.DataFrame:
        """Each signal that was inferred from wording, with the rule and the words that it matched."""
        return inspection.inferred_signals(self.ranking.memories)

    def native_records(self) -> bytes:
        """The store, or its scope, as JSON Lines."""
        return records_jsonl(self.store, self.scope)

    # From a finding to a smaller cap. Nothing is merged or retired until `record_mends` is called.

    @remembered
    def mends(self) -> list[Mend]:
        """Those of every finding that is sure, as far as they fit together."""
        return sure_mends(self.health().findings, self.plan())

    def mended(self, mends: Sequence[Mend] | None = None) -> Self:
        """This study with the mends, by default all of `mends()`, as what-ifs."""
        mends = self.mends() if mends is None else mends
        events = (*self.what_ifs, *(event for mend in mends for event in mend.events))
        exam = exam_after(self.exam, mends, self.store, self.scope) if self.exam else None
        return self.replace(what_ifs=events, exam=exam)

    @remembered
    def effect_of_mends(self) -> str:
        """What all of `mends()` would do to the room taken and the minimum cap; empty if there is none."""
        return self._effect_of(self.mends(), "That")

    def _effect_of(self, mends: Sequence[Mend], subject: str) -> str:
        if not mends:
            return ""
        after = self.mended(mends)
        graded = (self.grading, after.grading) if self.grading and after.grading else None
        return effect_sentence(subject, self.plan(), after.plan(), graded, self.target)

    def record_mends(self, mends: Sequence[Mend], *, actor: str, reason: str = "") -> range:
        """Put them in a saved store's ledger. Gives the entries' numbers, each of which can be undone."""
        from whyforget.enforcement.saving import record_mends

        return record_mends(self, mends, actor, reason)

    # Which cap to set, and the grounds for it.

    def choose_cap(self, progress: Progress | None = None) -> Decision | TrafficDecision:
        """The cap to defend, by the log if there is one and else by the exam: its `cap` and `sentence`."""
        return self.cap_by_traffic(progress) if self.goes_by_traffic else self.cap_by_exam()

    def cap_by_traffic(self, progress: Progress | None = None) -> TrafficDecision:
        """The cap to set by the search log."""

        def decided() -> TrafficDecision:
            by_exam = self.cap_by_exam() if self.grading else None
            # Where the exam chooses the cap, the log may not offer a smaller one.
            least = by_exam.cap if by_exam and not self.goes_by_traffic else None
            return TrafficDecision(self._curve(progress), self.ranking, by_exam, self.target, least)

        return self.memo(("cap by traffic", self.key), decided)

    @remembered
    def cap_by_exam(self) -> Decision:
        """The cap to set by the exam."""
        return Decision(self._graded(), self.target, self.margin, self.confidence)

    def benefit(self, *, price: float | None = None, rate: float | None = None) -> Benefit:
        """What the cap to set buys, or this one if there is none to set.

        Money takes the `price` of a million prompt tokens, and the `rate` in requests a day.
        """
        pricing, chosen = Pricing(price, rate), self.choose_cap().cap if self.can_check else None
        return Benefit(self.ranking, chosen, self._hits(chosen or self.cap), pricing)

    @for_every_cap
    def _hits(self, cap: int) -> HitCounts | None:
        hits = named_hits(self.store, self.scope, self._until)
        return count_hits(self.ranking, cap, hits, self._poor_memories()) if hits.height else None

    @for_every_cap
    def _poor_memories(self) -> pl.DataFrame:
        return poor_memories(self.plan())

    @property
    def can_check(self) -> bool:
        return self.goes_by_traffic or self.grading is not None

    @remembered
    def check(self, *, min_margin: float = 0.0) -> Check:
        """Whether the cap passes the exam and serves the log's searches, with `min_margin` to spare.

        With neither, a memory file passes if its agent cuts no rule or safety fact.
        """
        backtest, objection = self.backtest() if self.goes_by_traffic else None, ""
        grading = self.grading if backtest or self.ranking.cuts_a_file else self._graded()
        if self.enforcement is not None:
            from whyforget.enforcement.status import recorded_objection

            objection = recorded_objection(self)
        return Check(self.ranking, self.cap, self.target, min_margin, grading, backtest, objection)

    @remembered
    def forecast(self) -> Forecast:
        """When the cap will bind, needed memories will fade, and the exam will first fail."""
        return Forecast(self.plan(), self.grading, self.target)

    @for_every_cap
    def capacity(self) -> Capacity:
        """What each cap evicts, which takes no exam."""
        return Capacity(self.ranking)

    @remembered
    def worst_losses(self) -> pl.DataFrame:
        """Every evicted memory and every faded safety fact, those that look most costly first."""
        return worst_losses(self.plan())

    def report(
        self,
        path: str | Path | None = None,
        *,
        redact: bool = False,
        price: float | None = None,
        rate: float | None = None,
    ) -> bytes:
        """One HTML file that defends the cap, written to `path` if given. With no exam it reports capacity.

        `redact` leaves out memory text, questions and names.
        """
        from whyforget.present.report.cap_report import cap_report  # Plotly is slow to import

        head = self.saved.workspace.head() if self.saved else None
        decision = None if self.grading is None else self.cap_by_exam()
        page = cap_report(
            self.plan(),
            decision,
            self.forecast(),
            self._inputs(),
            self.benefit(price=price, rate=rate),
            gate=self.check() if self.can_check else None,
            redact=redact,
            ledger_head=head,
        )
        if path is not None:
            write_file(path, page, self._files_read)
        return page

    def export(self, name: str | Path) -> bytes:
        """What a file of this name should hold: the plan (.csv, .json, .parquet) or the policy (.toml)."""
        file = io.BytesIO()
        write_export(file, name, self.plan(), self._demotions)
        return file.getvalue()

    def export_to(self, path: str | Path, *sources: str) -> None:
        """Write `export` to a file, or the plan as Parquet parts to a folder, but not over any `sources`."""
        export_to(path, self.plan(), self._demotions, [*self._files_read, *sources])

    def fit(self, path: str | Path | None = None) -> Fit:
        """The memory file, rewritten to load whole. If it `fits`, it is written to `path`, if given."""
        file = memory_file(self.source, self.options, self.ranking)
        # Read again, and without what-ifs, so that the lines are those of the file as it now is.
        now = Study.open(self.source, policy=self.policy, exam=self.exam, options=self.options)
        by_worth, folder = now.replace(policy="informative").ranking, Path(path).parent if path else None
        fitted = fit(file, self.options, now.plan(), now.grading, by_worth, now.health().findings, folder)
        if path and fitted.fits:
            fitted.write(path, self._files_read)
        return fitted

    def _demotions(self) -> Iterable[pl.DataFrame]:
        table = demotions(self.plan(), self.exam)
        return table.iter_slices(PART_ROWS) if table.height else [table]

    @property
    def _files_read(self) -> list[str]:
        return [name for name in (*self.source.names(), self.log, self.exam_file) if isinstance(name, str)]

    def check_command(self) -> str:
        """The command line that repeats `check`. An exam that is in no file is called exam.toml."""
        return check_command(self.plan(), self._inputs())

    def _inputs(self) -> Inputs:
        store, *more = self.source.names()
        place = self.saved.workspace.place if self.saved else None
        return Inputs(
            store=f"sample:{store}" if self.source.is_bundled else store,
            more=tuple(more),
            has_policy=self.saved is not None or self.store.policy is not None,
            workspace=place if place and place != open_workspace(None).place else None,
            usage=None if self.log is None else str(self.log),
            uses_only=self.uses_only,
            options=self.options,
            exam=self.exam_file or (None if self.exam == self.store.exam else "exam.toml"),
            as_of=self.as_of,
            target=self.target,
            margin=self.margin,
            confidence=self.confidence,
        )

    # What a cap would have done to real traffic.

    @property
    def has_traffic(self) -> bool:
        """Whether there are searches to replay, of this user and by this date."""
        searches, until = self.store.searches, self._until
        if searches is not None and self.scope is not None:
            searches = searches.filter(scope=self.scope)
        return searches is not None and searches.height > 0 and (until is None or searches["at"][0] <= until)

    @property
    def goes_by_traffic(self) -> bool:
        """Whether the log, rather than the exam, chooses the cap. A sample's own log does not."""
        is_given = self.log is not None or self.saved is not None
        return is_given and not self.uses_only and self.has_traffic

    @cached_property
    def traffic(self) -> Traffic:
        return self.memo(("traffic", self.state_key), lambda: traffic_of(self.store, self.scope, self._until))

    @property
    def _until(self) -> datetime | None:
        when = None if self.as_of is None else parse_as_of(self.as_of)
        return when if isinstance(when, datetime) else None

    def backtest(self, progress: Progress | None = None) -> Backtest:
        """Replay the log under a nightly pass: the share `served`, the `misses`, and the `curve`."""
        return self.memo(
            ("backtest", self.key),
            lambda: Backtest(self.policy, self.cap_by_traffic(progress), self.real_misses()),
        )

    def tune(self, progress: Progress | None = None) -> Tuning:
        """The `policy` that serves the log best at this cap, judged on searches that did not pick it."""

        def grading(policy: Policy) -> Grading | None:
            return self.replace(policy=policy).grading

        return self.memo(("tuning", self.key), lambda: Tuning(self.traffic, self.policy, grading, progress))

    def real_misses(self) -> RealMisses:
        """The searches that the log records as kept from a memory, under the cap that was enforced."""
        return RealMisses(self.store, named_hits(self.store, self.scope, self._until))

    def _curve(self, progress: Progress | None = None) -> Replay:
        key = "curve", self.state_key, self.policy.ranking_fingerprint, self.policy.recall
        check_target(self.target)
        return self.memo(key, lambda: replay(self.traffic, [self.policy], progress)[0])

    # This policy beside the others.

    def compare(self, first: str | None = None, second: str | None = None) -> Comparison:
        """Every policy on the exam, and what two differ on: this one and the best other, unless named.

        >>> Study.open("sample:support-fleet").compare().better
        ['informative']
        """
        for name in filter(None, (first, second)):
            scorer_named(name, "`between`")
        exam = self._leaderboard() if self.grading else None
        board = exam.at(self.policy) if exam else self._served_by_each() if self.has_traffic else None
        rival = rival_of(self.policy.name, board)
        one, other = self.replace(policy=first or self.policy.name), self.replace(policy=second or rival)
        graded = (exam, one._graded(), other._graded()) if exam else None
        return Comparison(self.policy, board, (one.ranking, other.ranking), graded)

    def _served_by_each(self) -> Board:
        def replayed() -> dict[str, Replay]:
            policies = [self.replace(policy=name).policy for name in SCORERS]
            return dict(zip(SCORERS, replay(self.traffic, policies), strict=True))

        key = "curves", self.state_key, self.policy.ranking_fingerprint, self.policy.recall
        return log_board(self.policy, self.memo(key, replayed))

    def switch_to(self, name: str) -> Self:
        """This study under a policy picked by `compare`, its certificate corrected for the picking."""
        return self.replace(policy=name, changes={"compared": self._compared})

    @remembered
    def ceiling(self, time_limit: float = SECONDS) -> Ceiling:
        """The best possible, choosing with the exam in hand. The solver has `time_limit` seconds."""
        return Ceiling(self._graded(), self.cap, self._leaderboard().full_cap, time_limit)

    @property
    def _compared(self) -> int:
        return max(self.policy.compared, len(SCORERS))

    def _leaderboard(self) -> Leaderboard:
        return self._leaderboard_at(self.target, self.confidence, self._compared)

    @for_every_cap
    def _leaderboard_at(self, target: float, confidence: float, compared: int) -> Leaderboard:
        # Not remembered, or a dozen rankings would be kept for the sake of their curves.
        aside = self.replace(changes={"compared": compared}, memo=lambda _, compute: compute())
        gradings = (aside.replace(policy=name)._graded() for name in SCORERS)
        return Leaderboard(gradings, target, confidence)

    # What time does to the store, and what could be done about it.

    @remembered
    def lifespans(self, one_for_all: float | None = None) -> Lifespans | None:
        """Each type's half-life at work, or `one_for_all` days for every type. None without half-lives."""
        if not has_lifespans(self.ranking):
            return None
        if one_for_all is None:
            return Lifespans(self.plan())
        return Lifespans(
            self.plan(), self.replace(policy=with_one_half_life(self.policy, one_for_all)).plan()
        )

    def tiers(self) -> TierHistory | None:
        """The tiers from the first memory to a year past the last. None if no memory has a date."""
        return TierHistory(self.plan(), self.what_ifs, self.memo) if span(self.ranking) else None

    # What a question brings back.

    @for_every_policy
    def searcher(self) -> Searcher:
        """The index of one scope's words."""
        return Searcher(self.ranking)

    def recall(
        self, question: str, search: SearchOptions = BY_WORDS, progress: Progress | None = None
    ) -> Recall:
        """What reaches the prompt, and why each relevant memory that does not was missed."""
        cue, model = search.cue, search.model
        key = "hybrid searcher", self.state_key, model
        hybrid = model and self.memo(key, lambda: Searcher(self.ranking, model=model, progress=progress))
        searcher, settings = hybrid or self.searcher(), self.policy.recall
        return searcher.search(self.plan(), question, settings, cue, archive=search.archive)

    def recall_exam(
        self, search: SearchOptions = BY_WORDS, progress: Progress | None = None
    ) -> tuple[str, pl.DataFrame]:
        """The exam judged on what reaches the prompt: a sentence, and a row a question."""
        cue = search.cue
        asked = self.memo(
            ("recalled", self.key, search),
            lambda: recall_exam(
                self._graded(), archive=search.archive, cue=cue, model=search.model, progress=progress
            ),
        )
        return recalled_sentence(asked, slice_width(self.policy.recall, cue)), asked

    def fetch(self, id: str) -> pl.DataFrame:
        """One memory by id, whatever its status."""
        return fetch(self.plan(), id)

    @for_every_cap
    def fleet(self) -> Fleet:
        """The verdict on all users `at` any cap."""
        return Fleet(self.ranking, self.grading)

    def users(self, group: Group | None = None, named: str = "") -> pl.DataFrame:
        """A row a user, the worst hit first. `named` is a part of a name."""
        return self.fleet().users(self.cap, group=group, named=named)

    # What summaries lose.

    @remembered
    def drift(self, *, keep: float = 0.7, rounds: int = 4, drop: str = "tail") -> Drift:
        """Compact one scope for some `rounds`, each of which keeps the share `keep` by the rule `drop`.

        >>> Study.open("sample:priya").drift(keep=0.5, rounds=2).naive.claims
        [26, 13, 6]
        """
        one = self._within_one_scope()
        loops = drift(one.ranking, keep=keep, rounds=rounds, drop=drop)
        return dataclasses.replace(loops, grading=None if one.exam is None else one._graded())

    def summariser_drift(
        self,
        command: str,
        *,
        rounds: int = 4,
        timeout: float = TIMEOUT,
        judge: str | None = None,
        progress: Progress | None = None,
    ) -> SummariserRun:
        """`drift` through a program that reads text and prints a summary, in `timeout` seconds a run."""
        one = self._within_one_scope()
        grading = None if one.exam is None else one._graded()
        return summariser_drift(
            one.ranking,
            command,
            grading=grading,
            judge=judge_named(judge),
            rounds=rounds,
            timeout=timeout,
            progress=progress,
        )

    def summary(self, *, keep: float = 0.7, drop: str = "tail", evicted_only: bool = False) -> Summary:
        """One round over a scope's live memories, or those that the cap evicts. It can be re-derived."""
        return summarise(self.plan(), keep=keep, drop=drop, evicted_only=evicted_only)

    def summary_worth(
        self, *, keep: float = 0.7, drop: str = "tail", evicted_only: bool = True
    ) -> tuple[str, str]:
        """Whether compaction is worth its loss at the cap, and what the summary would do."""
        return worth_sentence(self.plan(), self.grading, keep=keep, drop=drop, evicted_only=evicted_only)

    def rederives(self, file: str | Path) -> bool:
        """Whether every summary saved in the file comes out the same from this store."""
        saved = load_store(file).records.to_dicts()
        return all(rederive(summary, self.ranking) == summary["content"] for summary in saved)

    @for_every_policy
    def lineage(self, judge: str | None = None) -> Lineage:
        """The store's own summaries, traced to their sources."""
        return Lineage(self.ranking, judge_named(judge))

    def without_sources(self, ids: Sequence[str]) -> tuple[str, list[StoredSummary]]:
        """The summaries that could not be re-derived if these memories were gone, after a sentence."""
        return without_sources(self.ranking, ids)

    # What is known to have happened.

    def exports(self) -> list[Export]:
        """The store as it was on each known date, oldest first. Of a user who was read alone, their part."""
        if part := self.store.part:
            return exports_from([part.given])
        return list(audit.case_of(self).exports)

    def export_dates(self) -> list[ExportDate]:
        """Of `exports`."""
        return [export.date for export in audit.case_of(self).exports]

    def changes(self, later: int = -1, judge: str | None = None) -> Diff:
        """What the source did between an export, counted from 0, and the one before it."""
        by = judge or judge_named(None).name
        return self.memo(("changes", self.scope, later, by), lambda: audit.changes(self, later, by))

    def ledger(
        self,
        *,
        user: str | None = None,
        id: str | None = None,
        kinds: Sequence[str] | None = None,
        with_reason: bool = False,
        last: int | None = None,
    ) -> pl.DataFrame | None:
        """The store's entries, oldest first; None unless it is in the workspace. As `Workspace.log`."""
        if (saved := self.saved) is None:
            return None
        which: dict[str, Any] = {"scope": user, "id": id, "with_reason": with_reason, "last": last}
        which["kinds"] = tuple(kinds) if isinstance(kinds, list) else kinds
        return self.memo(
            ("ledger", *which.values()),
            lambda: saved.workspace.log(saved.name, snapshot=saved.snapshot, **which),
        )

    @for_every_policy
    def flapping(self) -> pl.DataFrame:
        """The memories of a saved store that went in and out from one pass to the next."""
        if self.saved is None:
            raise InputError(self.store.name, "only a store in the workspace has passes", "Import it first")
        with self.saved.workspace.choosing(self.saved.name, scope=self.scope) as log:
            return log.flapping()

    # Why did you forget that? `why` and `ask` find the memory one way, and judge it by one rule.

    def dossier(self, user: str | None = None) -> Dossier:
        """All that is held, hidden, lost and erased of one user, who may have left the store."""
        return audit.dossier(self, self.store.one_scope(self.scope) if user is None else user)

    def ask(
        self,
        complaint: str,
        *,
        user: str | None = None,
        dates: tuple[date, ...] = (),
        meant: Identity | None = None,
        hybrid: bool = False,
        model: str | None = None,
        judge: str | None = None,
        progress: Progress | None = None,
    ) -> Answer:
        """Answer a complaint such as "it forgot my allergy in March", from every export and the ledger.

        `user` may be one whom only an earlier export has. `dates` stand in for any in the complaint, and
        `meant`, a candidate's scope and id, settles a weak match. `hybrid`, or naming a `model`, searches by
        meaning too; if the model cannot be had, only words are searched and `search_notes` says why.

        >>> Study.open("sample:priya", cap=16).ask("it forgot that I don't eat meat").status
        'evicted'
        """
        model = DEFAULT_MODEL if hybrid and model is None else model
        return audit.ask(
            self, complaint, user, dates, meant, model, judge or judge_named(None).name, progress
        )

    def why(self, words: str) -> Why:
        """A strict `ask`: it takes an id or words as typed, and raises unless one memory is surely meant."""
        return audit.why(self, words)

    # The record, and the live store. These load the database libraries, which are slow to import.

    @property
    def enforcement(self) -> Enforcement | None:
        """Whether a cap is in effect, and what the store's name remembers; None if it has no name."""
        return self.memo("enforcement", self.saved.enforcement) if self.saved else None

    def save(
        self,
        name: str,
        *,
        actor: str,
        workspace: "str | Path | Workspace | None" = None,
        reason: str = "",
        taken_at: datetime | None = None,
        force: bool = False,
    ) -> "Written":
        """Save the store, its exam and its policy. `force` saves it under what looks like another's name."""
        from whyforget.enforcement.saving import save

        return save(
            self, name, actor=actor, workspace=workspace, reason=reason, taken_at=taken_at, force=force
        )

    def sign_off(self, *, reason: str = "", actor: str | None = None) -> int:
        """Record the cap with the gate's verdict, as a numbered entry. A failing cap needs a `reason`."""
        from whyforget.enforcement.signing import sign_off

        return sign_off(self, reason=reason, actor=actor)

    def sync(
        self,
        name: str | None = None,
        *,
        yes: bool = False,
        force: bool = False,
        resume: bool = False,
        workspace: "str | Path | Workspace | None" = None,
        actor: str | None = None,
        reason: str = "",
    ) -> Pass:
        """Put this plan into effect in its live store. Without `yes` nothing is written."""
        from whyforget.enforcement.passes import run_pass

        return run_pass(
            self, name, yes=yes, force=force, resume=resume, workspace=workspace, actor=actor, reason=reason
        )
