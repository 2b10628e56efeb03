"""Commands that judge caps by an exam."""

import polars as pl
import typer

from whyforget.api.study import Study
from whyforget.cli.cluster import Clustered
from whyforget.cli.options import (
    AsJson,
    Confidence,
    ExamFile,
    Margin,
    StoreName,
    Target,
    with_shared,
)
from whyforget.cli.output import print_json, print_table, progress_bar, say, say_notices, say_setting
from whyforget.model.text import count, with_cap_units

app = typer.Typer()


@app.command(epilog="Example: whyforget sweep priya")
@with_shared
def sweep(
    shared: Clustered,
    store: StoreName,
    exam: ExamFile = None,
    target: Target = Study.target,
    margin: Margin = Study.margin,
    confidence: Confidence = Study.confidence,
    as_json: AsJson = False,
) -> None:
    """Find a cap to defend, and each question's breaking point."""
    study = shared.spread_study(store, exam, "exam", target=target, margin=margin, confidence=confidence)
    by_traffic: dict[str, object] = {}
    if study.goes_by_traffic:
        with progress_bar() as progress:
            chosen = study.cap_by_traffic(progress)
        by_traffic = {"cap": chosen.cap, "sentence": chosen.sentence, "confirmed": chosen.confirmed}
        by_traffic["curve"] = chosen.caps.table()
        if not as_json:
            say(study.faded_lead(chosen.cap) + chosen.sentence, "bold")
            say("The backtest command lists what a cap would have missed.", "dim")
        if study.exam is None:
            notices = (*study.notices, *study.traffic.notices)
            return print_json(by_traffic | {"problems": notices}) if as_json else say_notices(notices)
    decision = study.cap_by_exam()
    swept, costs, notices = decision.sweep, decision.costs(), study.notices
    if as_json:
        return print_json(
            {
                "cap": decision.cap,
                "minimum_cap": swept.minimum_cap,
                "recommended_cap": swept.recommended_cap,
                "recommended_note": swept.recommended_note,
                "certified_cap": swept.certified_cap,
                "certified_reason": swept.certificate.reason,
                "correction": decision.correction or None,
                "assumptions": decision.assumptions,
                "warnings": decision.warnings,
                "costs": costs,
                "problems": notices,
                "questions": swept.grading.questions.select(
                    "id", "scope", "critical", "needs_cap", "reason", "wanted", "memory_id", "forbidden_from"
                ),
                **by_traffic,
            }
        )
    say(("By the exam alone: " if by_traffic else study.faded_lead(decision.cap)) + decision.sentence, "bold")
    for sentence in filter(
        None, (decision.minimum_sentence, decision.certificate_sentence, decision.correction)
    ):
        say(sentence)
    for warning in decision.warnings:
        say(f"Warning: {warning}", "yellow")
    say_setting(study.ranking)
    costs = costs.rename({"name": "", "passed": "questions that pass", "tokens": "tokens (estimate)"})
    print_table(with_cap_units(costs, study.policy.unit))
    if not (lost := decision.unsavable()).is_empty():
        say(f"No cap can save {count(lost.height, 'question')}:", "bold")
        print_table(lost.select("id", "critical", "because", "mend"), 20)
    if not (points := decision.breaking_points()).is_empty():
        say("What breaks first:", "bold")
        points = points.select("id", "critical", "needs_cap", pl.col("memory").alias("when this is evicted"))
        print_table(with_cap_units(points, study.policy.unit), 20)
    say_notices(notices)
    return say(" ".join(decision.assumptions), "dim")
