"""Commands that write the report, the plan and the policy."""

from pathlib import Path
from typing import Annotated

import typer

from whyforget.cli.options import (
    Confidence,
    ExamFile,
    Margin,
    Shared,
    StoreName,
    Target,
    exam_for,
    with_shared,
)
from whyforget.cli.output import say, say_notices
from whyforget.exam.decision import decide
from whyforget.exam.grading import grade
from whyforget.exam.sweep import CONFIDENCE, MARGIN, TARGET, sweep
from whyforget.formats.writing import write_file
from whyforget.model.errors import InputError
from whyforget.model.settings import policy_toml
from whyforget.model.text import cap_label
from whyforget.present.report.command import Inputs, policy_of
from whyforget.present.report.exports import plan_csv, plan_json

app = typer.Typer()


@app.command(epilog="Example: whyforget report priya -o report.html")
@with_shared
def report(
    shared: Shared,
    store: StoreName,
    output: Annotated[str, typer.Option("--output", "-o", metavar="OUT.html", help="The file to write.")],
    exam: ExamFile = None,
    redact: Annotated[
        bool, typer.Option("--redact", help="Leave out memory text, questions, names.")
    ] = False,
    target: Target = TARGET,
    margin: Margin = MARGIN,
    confidence: Confidence = CONFIDENCE,
) -> None:
    """Write one HTML file that defends a cap. With no exam it reports capacity."""
    from whyforget.present.report.cap_report import cap_report

    plan, decision = shared.plan(store), None
    if (questions := exam_for(plan.ranking.store, exam)) is not None:
        grading = grade(plan.ranking, questions)
        decision = decide(sweep(grading, target=target, margin=margin, confidence=confidence))
    inputs = Inputs(
        store=store,
        more=tuple(shared.more or ()),
        usage=shared.usage,
        options=shared.read_options,
        exam=exam,
        as_of=shared.as_of,
        target=target,
        margin=margin,
        confidence=confidence,
    )
    saved = shared.source(store)
    workspace = getattr(saved, "workspace", None)
    page = cap_report(
        plan, decision, inputs, redact=redact, ledger_head=None if workspace is None else workspace.head()
    )
    write_file(output, page, shared.files_read(store, exam))
    say(
        decision.headline if decision else "With no exam, the report shows capacity, not correctness.", "bold"
    )
    say(f"Wrote {output}, which examines {cap_label(plan.cap, plan.ranking.policy.unit)}.")
    say_notices(plan.notices)


@app.command(epilog="Example: whyforget export priya --cap 16 -o plan.csv")
@with_shared
def export(
    shared: Shared,
    store: StoreName,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="plan.csv, plan.json or policy.toml.")
    ],
) -> None:
    """Write the plan or the policy. The file's ending says which; a plan has ids to demote, and why."""
    ending = Path(output).suffix.lower()
    if ending not in (".csv", ".json", ".toml"):
        mend = "End it in .csv or .json for the plan, or .toml for the policy"
        raise InputError(output, "the name does not say what to write", mend)
    plan, sources = shared.plan(store), shared.files_read(store)
    if ending == ".toml":
        write_file(output, policy_toml(policy_of(plan)).encode(), sources)
        say(f"Wrote the policy to {output}. Load it with --policy.")
    else:
        write_file(output, plan_csv(plan) if ending == ".csv" else plan_json(plan), sources)
        demoted = f"{plan.counts['evicted']:,} evicted and {plan.counts['faded']:,} faded"
        say(f"Wrote the simulated plan to {output}: {demoted}. The store is unchanged.")
    say_notices(plan.notices)
