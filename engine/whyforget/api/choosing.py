"""Which cap to set, and the grounds for it."""

from pathlib import Path

from whyforget.analysis.forecast import Forecast, forecast
from whyforget.api.memo import remembered
from whyforget.api.setting import Setting
from whyforget.exam.decision import Decision, decide
from whyforget.exam.gate import Check, check
from whyforget.exam.sweep import sweep
from whyforget.formats.writing import write_file
from whyforget.present.report.command import Inputs


class Choosing(Setting):
    @remembered
    def choose_cap(self) -> Decision:
        """The cap to defend, by the exam: its `cap` and `sentence`, with the grounds."""
        return decide(
            sweep(self.graded(), target=self.target, margin=self.margin, confidence=self.confidence)
        )

    @remembered
    def check(self, *, min_margin: float = 0.0) -> Check:
        """Whether the exam passes at the cap, with `min_margin` to spare above the minimum cap."""
        return check(self.graded(), target=self.target, min_margin=min_margin)

    @remembered
    def forecast(self) -> Forecast:
        """When the cap will bind, needed memories will fade, and the exam will first fail."""
        return forecast(self.plan(), self.grading, target=self.target)

    def report(self, path: str | Path | None = None, *, redact: bool = False) -> bytes:
        """One HTML file that defends the cap, written to `path` if given. With no exam it reports capacity.

        `redact` leaves out memory text, questions and names.
        """
        from whyforget.present.report.cap_report import cap_report  # Plotly is slow to import

        inputs, head = self._inputs(), self.saved and self.saved.workspace.head()
        decision = None if self.grading is None else self.choose_cap()
        page = cap_report(self.plan(), decision, inputs, redact=redact, ledger_head=head)
        if path is not None:
            read = [inputs.store, *inputs.more, inputs.usage, inputs.exam]
            write_file(str(path), page, list(filter(None, read)))
        return page

    def _inputs(self) -> Inputs:
        store, *more = self.source.names()
        return Inputs(
            store=store,
            more=tuple(more),
            usage=None if self.log is None else str(self.log),
            options=self.options,
            exam=self.exam_file,
            as_of=self.as_of,
            target=self.target,
            margin=self.margin,
            confidence=self.confidence,
        )
