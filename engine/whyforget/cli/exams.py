"""Commands that judge caps by an exam."""

from typing import Annotated

import polars as pl
import typer

from whyforget.cli.options import AsJson, ExamFile, Shared, StoreName, graded, with_shared
from whyforget.cli.output import print_json, print_table, say, say_notices, say_setting
from whyforget.exam import sweep as sweeping
from whyforget.exam.grading import NO_LANGUAGE_MODEL
from whyforget.model.text import amount

app = typer.Typer()
Target = Annotated[float, typer.Option(help="The share of questions that are not critical that must pass.")]


@app.command(epilog="Example: whyforget sweep priya")
@with_shared
def sweep(
    shared: Shared,
    store: StoreName,
    exam: ExamFile = None,
    target: Target = sweeping.TARGET,
    margin: Annotated[float, typer.Option(help="Room to leave above the minimum cap.")] = sweeping.MARGIN,
    confidence: Annotated[float, typer.Option(help="The certificate's confidence.")] = sweeping.CONFIDENCE,
    as_json: AsJson = False,
) -> None:
    """Find the smallest cap that passes the exam, and each question's breaking point."""
    grading = graded(shared.plan(store), exam)
    swept = sweeping.sweep(grading, target=target, margin=margin, confidence=confidence)
    notices = (*grading.ranking.notices, *grading.notices)
    if as_json:
        return print_json(
            {
                "minimum_cap": swept.minimum_cap,
                "recommended_cap": swept.recommended_cap,
                "recommended_note": swept.recommended_note,
                "certified_cap": swept.certified_cap,
                "certified_reason": swept.certificate.reason,
                "problems": notices,
                "questions": grading.questions.select(
                    "id", "scope", "critical", "needs_cap", "reason", "wanted", "memory_id", "forbidden_from"
                ),
            }
        )
    if swept.minimum_cap is None:
        say("No cap passes this exam.", "bold")
    else:
        say(f"The minimum cap is {amount(swept.minimum_cap, grading.ranking.policy.unit)}.", "bold")
    if swept.recommended_cap is not None:
        recommended = amount(swept.recommended_cap, grading.ranking.policy.unit)
        note = swept.recommended_note or f"That leaves a margin of at least {margin * 100:g}%."
        say(f"The recommended cap is {recommended}. {note}")
    say_setting(grading.ranking)
    hardest_first = grading.questions.sort("critical", "needs_cap", descending=True, maintain_order=True)
    print_table(hardest_first.select("id", "needs_cap", "reason", lost_first=pl.coalesce("memory", "wanted")))
    say_notices(notices)
    return say(NO_LANGUAGE_MODEL, "dim")
