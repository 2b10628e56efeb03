"""Commands that judge caps by an exam."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl
import typer

from whyforget.api.loading import load_exam
from whyforget.cli.options import (
    AsJson,
    Confidence,
    ExamFile,
    Margin,
    Shared,
    StoreName,
    Target,
    graded,
    with_shared,
)
from whyforget.cli.output import print_json, print_table, say, say_notices, say_setting
from whyforget.exam import sweep as sweeping
from whyforget.exam.decision import breaking_points, cap_costs, decide, named_caps, unsavable
from whyforget.exam.grading import grade
from whyforget.model.text import count

app = typer.Typer()


@app.command(epilog="Example: whyforget sweep priya")
@with_shared
def sweep(
    shared: Shared,
    store: StoreName,
    exam: ExamFile = None,
    target: Target = sweeping.TARGET,
    margin: Margin = sweeping.MARGIN,
    confidence: Confidence = sweeping.CONFIDENCE,
    as_json: AsJson = False,
) -> None:
    """Find a cap to defend, and each question's breaking point."""
    with ThreadPoolExecutor(1) as aside:  # a large exam is read while the store is
        asked = None if exam is None else aside.submit(load_exam, exam)
        plan = shared.plan(store)
    grading = graded(plan, None) if asked is None else grade(plan.ranking, asked.result())
    swept = sweeping.sweep(grading, target=target, margin=margin, confidence=confidence)
    decision = decide(swept)
    costs = cap_costs(swept, named_caps(decision, plan.cap))
    notices = (*grading.ranking.notices, *grading.notices)
    if as_json:
        return print_json(
            {
                "cap": decision.cap,
                "minimum_cap": swept.minimum_cap,
                "recommended_cap": swept.recommended_cap,
                "recommended_note": swept.recommended_note,
                "certified_cap": swept.certified_cap,
                "certified_reason": swept.certificate.reason,
                "assumptions": decision.assumptions,
                "warnings": decision.warnings,
                "costs": costs,
                "problems": notices,
                "questions": grading.questions.select(
                    "id", "scope", "critical", "needs_cap", "reason", "wanted", "memory_id", "forbidden_from"
                ),
            }
        )
    say(decision.headline, "bold")
    for sentence in (decision.minimum_sentence, decision.certificate_sentence):
        say(sentence)
    for warning in decision.warnings:
        say(f"Warning: {warning}", "yellow")
    say_setting(grading.ranking)
    print_table(costs.rename({"name": "", "passed": "questions that pass", "tokens": "tokens (estimate)"}))
    if not (lost := unsavable(grading)).is_empty():
        say(f"No cap can save {count(lost.height, 'question')}:", "bold")
        print_table(lost.select("id", "critical", "because", "mend"), 20)
    if not (points := breaking_points(grading)).is_empty():
        say("What breaks first:", "bold")
        print_table(
            points.select("id", "critical", "needs_cap", pl.col("memory").alias("when this is evicted")), 20
        )
    say_notices(notices)
    return say(" ".join(decision.assumptions), "dim")
