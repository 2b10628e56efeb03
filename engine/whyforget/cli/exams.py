"""Commands that judge caps by an exam."""

from typing import Annotated

import polars as pl
import typer

from whyforget.caps.benefit import Pricing
from whyforget.cli.options import (
    AsJson,
    Clustered,
    Confidence,
    ExamFile,
    HowToRead,
    Margin,
    Price,
    Rate,
    StoreName,
    Target,
    command,
)
from whyforget.cli.output import (
    is_brief,
    print_json,
    print_table,
    progress_bar,
    say,
    say_assumptions,
    say_notices,
    say_setting,
)
from whyforget.model.text import count, with_cap_units
from whyforget.present.report.exports import junit_xml
from whyforget.read.exams import exam_bytes
from whyforget.read.logs import read_log
from whyforget.read.usage import logged_questions
from whyforget.read.writing import write_file
from whyforget.sources.opening import check_settings
from whyforget.study import Study


@command("sweep priya", brief=True)
def sweep(
    shared: Clustered,
    store: StoreName,
    exam: ExamFile = None,
    target: Target = Study.target,
    margin: Margin = Study.margin,
    confidence: Confidence = Study.confidence,
    price: Price = None,
    rate: Rate = None,
    as_json: AsJson = False,
) -> None:
    details = not is_brief()
    Pricing(price, rate)  # refused before a large store is read
    study = shared.spread_study(store, exam, "exam", target=target, margin=margin, confidence=confidence)
    chosen = None
    if study.goes_by_traffic:
        with progress_bar() as progress:
            chosen = study.cap_by_traffic(progress)
    benefit = study.benefit(price=price, rate=rate)
    buys = "What the cap buys: " + " ".join(benefit.sentences)
    if benefit.headline and not as_json:
        say(benefit.headline, "bold")
    if chosen:
        if not as_json:
            say(chosen.sentence, "bold")
            say(f"{study.capacity().fading} {buys}".strip())
            hint = "Add --details for its parts. The backtest command lists what a cap would have missed."
            say(" ".join(chosen.parts) if details else hint, "dim")
        if study.exam is None or not (details or as_json):
            notices = (*study.notices, *study.traffic.notices)
            return print_json(chosen, benefit=benefit, problems=notices) if as_json else say_notices(notices)
    decision = study.cap_by_exam()
    notices = study.notices
    if as_json:
        return print_json(
            decision, chosen, benefit=benefit, problems=notices
        )  # a log's cap replaces the exam's
    if not chosen:
        say(decision.sentence, "bold")
        if fading := study.capacity().fading:
            say(fading)
    for sentence in filter(
        None, (decision.minimum_sentence * (not chosen), decision.certificate_sentence, decision.correction)
    ):
        say(sentence)
    for warning in decision.warnings:
        say(f"Warning: {warning}", "yellow")
    if not chosen:
        say(buys)
    say_setting(study.ranking)
    costs = decision.costs().rename(
        {"name": "", "passed": "questions that pass", "tokens": "tokens (estimate)"}
    )
    if details:
        print_table(with_cap_units(costs, study.policy.unit))
    else:
        say("Add --details for what each of these caps passes and costs.", "dim")
    if not (lost := decision.unsavable()).is_empty():
        say(f"No cap can save {count(lost.height, 'question')}:", "bold")
        print_table(lost.select("id", "critical", "because", "mend"), 6)
    if not (points := decision.breaking_points()).is_empty():
        say("What breaks first:", "bold")
        points = points.select("id", "critical", "needs_cap", pl.col("memory").alias("when this is evicted"))
        print_table(with_cap_units(points, study.policy.unit), 4)
    say_notices(notices)
    return say_assumptions(decision.assumptions)


@command("check priya --cap 20 --min-margin 0.15", brief=True)
def check(
    shared: Clustered,
    store: StoreName,
    exam: ExamFile = None,
    target: Target = Study.target,
    min_margin: Annotated[float, typer.Option(help="Also fail this close above the minimum cap.")] = 0.0,
    junit: Annotated[str | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    as_json: AsJson = False,
) -> None:
    """It goes by the exam and the log, and is made for CI."""
    check_settings(min_margin=min_margin)
    shared.check_output(junit, store, exam)
    study = shared.spread_study(store, exam, "evidence", target=target)
    result = study.check(min_margin=min_margin)
    if junit is not None:
        write_file(junit, junit_xml(result), shared.files_read(store, exam))
    if as_json:
        print_json(result, problems=study.notices)
    else:
        say(result.sentence, "bold")
        say_setting(study.ranking)
        failures = with_cap_units(result.explained_failures().drop("reason"), result.unit)
        print_table(failures if result.cut is None else result.cut.drop("id"))
        say_notices(study.notices)
    if not result.passed:
        raise typer.Exit(1)


@command("exam retrievals.jsonl -o exam.toml")
def exam(
    log: Annotated[
        str, typer.Argument(metavar="LOG", help="Questions, and the ids that reached the prompt.")
    ],
    output: Annotated[str, typer.Option("--output", "-o", metavar="EXAM.toml", help="The file to write.")],
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Such as cp1252.")] = None,
    top: Annotated[
        int | None, typer.Option(metavar="K", help="How many hits of a search count; else all.")
    ] = None,
) -> None:
    made, notices = logged_questions(
        read_log(log, HowToRead(encoding=encoding, top=top).read_options, encoding)
    )
    write_file(output, exam_bytes(made), [log])
    say(f"Wrote {count(len(made.questions), 'question')} to {output}.")
    say_notices(notices)
