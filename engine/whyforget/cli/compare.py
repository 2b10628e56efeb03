"""Every policy side by side."""

from typing import Annotated, Any

import typer

from whyforget.api.comparing import Comparison
from whyforget.api.loading import policy_summaries
from whyforget.api.study import Study
from whyforget.cli.options import AsJson, ExamFile, Shared, StoreName, Target, with_shared
from whyforget.cli.output import print_json, print_table, say, say_notices, say_setting
from whyforget.model.errors import InputError
from whyforget.model.text import with_cap_units

app = typer.Typer()
Between = Annotated[
    tuple[str, str] | None,
    typer.Option(metavar="A B", help="List what these two differ on; else yours and the best other."),
]


@app.command(epilog="Example: whyforget compare priya --cap 10 --between default recency")
@with_shared
def compare(
    shared: Shared,
    store: StoreName,
    exam: ExamFile = None,
    between: Between = None,
    target: Target = Study.target,
    confidence: Annotated[float, typer.Option(help="For all the certificates together.")] = Study.confidence,
    time_limit: Annotated[
        float, typer.Option(help="Seconds that the ceiling may take.")
    ] = Study.ceiling_seconds,
    as_json: AsJson = False,
) -> None:
    """Compare every policy on a store, against the best possible."""
    study = shared.study(store, exam, target=target, confidence=confidence)
    if study.exam is not None and study.grading is None:
        problem = "no question applies to these memories, so nothing would be checked"
        raise InputError(study.exam.name, problem, "Add a question, or choose another user")
    result = study.compare(*between or ())
    standings, questions, memories = result.standings, result.questions, result.memories
    ceiling = standings and study.ceiling(time_limit)
    if as_json:
        differing = {"memories": memories.rows, "questions": questions and questions.rows}
        return print_json(
            {
                "answer": result.sentence,
                "cap": study.cap,
                "questions": standings and standings.questions,
                "policies": _policies(result),
                "better": result.better,
                "ceiling": ceiling and ceiling.points,
                "correction": standings and standings.correction,
                "between": {"names": result.names, **differing},
                "problems": study.shared_notices,
            }
        )
    say(result.sentence, "bold")
    say_setting(study.ranking)
    if standings and ceiling and questions:
        print_table(with_cap_units(standings.table(study.cap), study.policy.unit))
        say(ceiling.sentence)
        say(result.certificate_sentence)
        say(questions.sentence, "bold")
        print_table(questions.table, 12)
        say(memories.sentence, "bold")
    else:
        say(f"{result.needs_an_exam} Name one with --exam FILE.")
    print_table(memories.table, 12)
    say_notices(study.shared_notices)
    for name, notices in result.assumed.items():
        for notice in notices:
            say(f"{name}: {notice.message}", "dim")
    return say(result.caveats, "dim") if standings else None


def _policies(result: Comparison) -> list[dict[str, Any]]:
    if result.standings is None:
        unknown = dict.fromkeys(("minimum_cap", "certified_cap", "passed", "curve"))
        return [{"name": name} | unknown for name in policy_summaries()]
    return [
        {
            "name": one.name,
            "minimum_cap": one.minimum_cap,
            "certified_cap": one.certificate.cap,
            "certified_reason": one.certificate.reason,
            "passed": one.at(result.cap),
            "critical_passed": one.at(result.cap, "critical_passed"),
            "curve": one.curve,
            "assumed": one.notices,
        }
        for one in result.standings.best_first(result.cap)
    ]
