"""Commands that write the report, the plan and the policy."""

from typing import Annotated

import typer

from whyforget.caps.benefit import Pricing
from whyforget.cli.options import (
    Clustered,
    Confidence,
    ExamFile,
    Margin,
    Price,
    Rate,
    StoreName,
    Target,
    command,
)
from whyforget.cli.output import print_table, progress_bar, say, say_notices
from whyforget.present.report.exports import check_export
from whyforget.read.writing import write_file
from whyforget.study import Study


@command("report priya -o report.html")
def report(
    shared: Clustered,
    store: StoreName,
    output: Annotated[str, typer.Option("--output", "-o", metavar="OUT.html", help="The file to write.")],
    exam: ExamFile = None,
    redact: Annotated[
        bool, typer.Option("--redact", help="Leave out memory text, questions, names.")
    ] = False,
    target: Target = Study.target,
    margin: Margin = Study.margin,
    confidence: Confidence = Study.confidence,
    price: Price = None,
    rate: Rate = None,
) -> None:
    """With no exam it reports capacity."""
    Pricing(price, rate)  # refused before a large store is read
    shared.check_output(output, store, exam)
    study = shared.spread_study(store, exam, target=target, margin=margin, confidence=confidence)
    no_exam = "With no exam, the report shows capacity, not correctness."
    with progress_bar() as progress:  # choosing refuses an idle exam
        chosen = study.choose_cap(progress) if study.exam or study.goes_by_traffic else None
    write_file(output, study.report(redact=redact, price=price, rate=rate), shared.files_read(store, exam))
    if headline := study.benefit().headline:
        say(headline, "bold")
    say(chosen.sentence if chosen else no_exam, "bold")
    if fading := study.capacity().fading:
        say(fading)
    say(f"Wrote {output}, which examines {study.policy.cap_label}.")
    say_notices(study.notices)


@command("export priya --cap 16 -o plan.csv", brief=True)
def export(
    shared: Clustered,
    store: StoreName,
    output: Annotated[
        str,
        typer.Option(
            "--output", "-o", metavar="FILE", help="plan.csv|json|parquet, parts/, policy.toml, OUT.md."
        ),
    ],
    exam: ExamFile = None,
) -> None:
    """The file's ending says which."""
    if output.lower().endswith((".md", ".markdown", ".txt")):
        shared.check_output(output, store, exam)
        fitted = shared.study(store, exam).fit(output)
        say(fitted.sentence, "bold")
        if not fitted.fits:
            raise typer.Exit(1)
        print_table(fitted.moved)
        say(f"Wrote {output}{', with the archive beside it' * bool(fitted.archive)}. {store} is unchanged.")
        return
    check_export(output, *shared.files_read(store, exam))
    study = shared.spread_study(store, exam)
    study.export_to(output, *shared.files_read(store))
    plan = study.plan()
    if output.lower().endswith(".toml"):
        say(f"Wrote the policy to {output}. Load it with --policy.")
    else:
        demoted = (
            f"{plan.counts['evicted']:,} evicted"
            + f" and {plan.counts['faded']:,} faded" * plan.ranking.fades
        )
        say(f"Wrote the simulated plan to {output}: {demoted}. The store is unchanged.")
        if not plan.ranking.cuts_a_file:
            say("Keep visible any row with a reason under `held`, such as a safety fact. A pass would.")
    say_notices(plan.notices)
