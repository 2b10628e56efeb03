"""Which cap to set, and the grounds for it."""

import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from whyforget.analysis.capacity import Capacity, worst_losses
from whyforget.analysis.forecast import Forecast, forecast
from whyforget.analysis.next_step import NextStep, next_step
from whyforget.api.backtesting import Backtesting
from whyforget.api.memo import for_every_cap, remembered
from whyforget.exam.decision import Decision, decide
from whyforget.exam.sweep import sweep
from whyforget.formats.saving import check_writable, new_file, new_folder, write_file
from whyforget.model.errors import InputError
from whyforget.model.progress import Progress
from whyforget.model.settings import policy_toml
from whyforget.present.report.command import Inputs, check_command
from whyforget.present.report.exports import PART_ROWS, WRITERS, demotions, write_parquet
from whyforget.sources.live.live import Live
from whyforget.sources.saved import open_workspace
from whyforget.traffic.backtest import TrafficDecision, decide_by_traffic
from whyforget.traffic.gate import Check, gate

_PARTS = "plan-*.parquet"


def _is_folder(path: str | Path) -> bool:
    return str(path).endswith(("/", os.sep)) or Path(path).is_dir()


def _ending(name: str | Path) -> str:
    if (ending := Path(name).suffix.lower()) not in (".toml", *WRITERS):
        mend = "End it in .csv, .json or .parquet for the plan, / for Parquet parts, or .toml for the policy"
        raise InputError(str(name), "the name does not say what to write", mend)
    return ending


def check_export(path: str | Path, *sources: str) -> None:
    """Refuse, before a store is read, what `export_to` would."""
    if not _is_folder(path):
        _ending(path)
    check_writable(path, sources, _PARTS if _is_folder(path) else None)


class Choosing(Backtesting):
    def choose_cap(self, progress: Progress | None = None) -> Decision | TrafficDecision:
        """The cap to defend, by the log if there is one and else by the exam: its `cap` and `sentence`."""
        return self.cap_by_traffic(progress) if self.goes_by_traffic else self.cap_by_exam()

    def cap_by_traffic(self, progress: Progress | None = None) -> TrafficDecision:
        return decide_by_traffic(self._curve(progress), self.ranking, self.grading, self.target)

    @remembered
    def cap_by_exam(self) -> Decision:
        return decide(
            sweep(self.graded(), target=self.target, margin=self.margin, confidence=self.confidence)
        )

    @property
    def can_check(self) -> bool:
        return self.goes_by_traffic or self.grading is not None

    @property
    def can_mark(self) -> bool:
        """Whether the store is a live one, in which a cap can be put into effect."""
        return isinstance(self.source, Live) and self.source.can_mark

    def next_step(self) -> NextStep:
        """What the store, exam and log allow next: its `step` and `sentence`."""
        return next_step(
            has_exam=bool(self.exam and (self.exam.questions or self.exam.rules)),
            has_log=self.log is not None and not self.uses_only,
            has_traffic=self.goes_by_traffic,
            can_mark=self.can_mark,
        )

    @remembered
    def check(self, *, min_margin: float = 0.0) -> Check:
        """Whether the cap passes the exam and serves the log's searches, with `min_margin` to spare."""
        backtest = self.backtest() if self.goes_by_traffic else None
        grading = self.graded() if backtest is None else self.grading
        return gate(self.cap, self.policy.unit, grading, backtest, self.target, min_margin)

    @remembered
    def forecast(self) -> Forecast:
        """When the cap will bind, needed memories will fade, and the exam will first fail."""
        return forecast(self.plan(), self.grading, target=self.target)

    @for_every_cap
    def capacity(self) -> Capacity:
        """What each cap evicts and saves, which takes no exam."""
        return Capacity(self.ranking)

    def faded_lead(self, cap: int | None) -> str:
        """What goes before the answer `cap`, where more memories have faded than it evicts."""
        return self.capacity().faded_lead(cap or self.cap)

    @remembered
    def worst_losses(self) -> pl.DataFrame:
        """Every evicted memory and every faded safety fact, those that look most costly first."""
        return worst_losses(self.plan())

    def report(self, path: str | Path | None = None, *, redact: bool = False) -> bytes:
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
            gate=self.check() if self.can_check else None,
            backtest=self.backtest() if self.goes_by_traffic else None,
            by_traffic=self.cap_by_traffic() if self.goes_by_traffic else None,
            redact=redact,
            ledger_head=head,
        )
        if path is not None:
            write_file(path, page, self._files_read)
        return page

    def export(self, name: str | Path) -> bytes:
        """What a file of this name should hold: the plan (.csv, .json, .parquet) or the policy (.toml)."""
        file = io.BytesIO()
        self._exporter(name)(file)
        return file.getvalue()

    def export_to(self, path: str | Path, *sources: str) -> None:
        """Write `export` to a file, or the plan as Parquet parts to a folder, but not over any `sources`."""
        read = [*self._files_read, *sources]
        if not _is_folder(path):
            write = self._exporter(path)
            with new_file(path, read) as file:
                write(file)
            return
        with new_folder(path, _PARTS, read) as folder:
            for number, part in enumerate(self._demotions()):
                with (folder / f"plan-{number:05}.parquet").open("wb") as file:
                    write_parquet(file, self.plan(), [part])

    def _exporter(self, name: str | Path) -> Callable[[BinaryIO], Any]:
        if (ending := _ending(name)) == ".toml":
            return lambda file: file.write(policy_toml(self.policy).encode())
        return lambda file: WRITERS[ending](file, self.plan(), self._demotions())

    def _demotions(self) -> Iterable[pl.DataFrame]:
        table = demotions(self.plan())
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
