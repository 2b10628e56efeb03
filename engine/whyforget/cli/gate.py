"""The command that fails a build when the cap no longer passes the exam."""

from typing import Annotated

import typer

from whyforget.api.early import check_settings
from whyforget.api.study import Study
from whyforget.cli.cluster import Clustered
from whyforget.cli.options import AsJson, ExamFile, StoreName, Target, with_shared
from whyforget.cli.output import print_json, print_table, say, say_notices, say_setting
from whyforget.formats.saving import write_file
from whyforget.model.text import with_cap_units
from whyforget.present.report.junit import junit_xml

app = typer.Typer()


@app.command(epilog="Example: whyforget check priya --cap 20 --min-margin 0.15")
@with_shared
def check(
    shared: Clustered,
    store: StoreName,
    exam: ExamFile = None,
    target: Target = Study.target,
    min_margin: Annotated[float, typer.Option(help="Also fail this close above the minimum cap.")] = 0.0,
    junit: Annotated[str | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")] = None,
    as_json: AsJson = False,
) -> None:
    """Exit 1 unless the cap passes the exam and serves the log. Made for CI."""
    check_settings(min_margin=min_margin)
    shared.check_output(junit, store, exam)
    study = shared.spread_study(store, exam, "exam", target=target)
    result = study.check(min_margin=min_margin)
    if junit is not None:
        write_file(junit, junit_xml(result), shared.files_read(store, exam))
    failures, notices = result.explained_failures(), study.notices
    if as_json:
        figures = {
            name: getattr(result, name) for name in ("passed", "cap", "minimum_cap", "required_cap", "served")
        }
        print_json({**figures, "message": result.sentence, "problems": notices, "failures": failures})
    else:
        say(result.sentence, "bold")
        say_setting(study.ranking)
        print_table(with_cap_units(failures.drop("reason"), result.unit))
        say_notices(notices)
    if not result.passed:
        raise typer.Exit(1)
