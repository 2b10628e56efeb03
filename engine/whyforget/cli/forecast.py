"""The command that looks ahead."""

import polars as pl
import typer

from whyforget.api.study import Study
from whyforget.cli.options import AsJson, ExamFile, Shared, StoreName, Target, with_shared
from whyforget.cli.output import print_json, print_table, say, say_notices, say_setting

app = typer.Typer()


@app.command(epilog="Example: whyforget forecast priya --cap 30")
@with_shared
def forecast(
    shared: Shared,
    store: StoreName,
    exam: ExamFile = None,
    target: Target = Study.target,
    as_json: AsJson = False,
) -> None:
    """Say when the cap will bind and the exam will first fail."""
    study = shared.study(store, exam, target=target)
    found = study.forecast()
    if as_json:
        return print_json(vars(found) | {"binds_in_days": found.binds_in_days})
    for sentence in found.sentences:
        say(sentence, "bold")
    if failure := found.first_failure:
        say(failure.sentence + (f" User: {failure.scope}." if found.scopes.height > 1 else ""))
    if found.scopes.height > 1:
        print_table(found.scopes.select("scope", "used", "per_day", "binds_in_days"), 10)
    if study.ranking.fades:
        fades = pl.col("fades_at").dt.date()
        print_table(found.needed.select("scope", fades, "status", "id", "content", "question"), 20)
    for assumption in found.assumptions:
        say(assumption, "dim")
    say_setting(study.ranking)
    return say_notices(study.notices)
