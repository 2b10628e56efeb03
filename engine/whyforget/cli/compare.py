"""Every policy side by side."""

from typing import Annotated, Any

import polars as pl
import typer

from whyforget.analysis import compare as comparing
from whyforget.analysis.ceiling import SECONDS, ceiling, ceiling_caps, ceiling_sentence
from whyforget.cli.options import AsJson, ExamFile, Shared, StoreName, Target, exam_for, with_shared
from whyforget.cli.output import print_json, print_table, say, say_notices, say_setting
from whyforget.exam.decision import CERTIFICATE_ASSUMPTIONS
from whyforget.exam.grading import grade
from whyforget.exam.sweep import CONFIDENCE, TARGET
from whyforget.model.exam import NO_LANGUAGE_MODEL
from whyforget.policy.registry import SCORERS, scorer_named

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
    target: Target = TARGET,
    confidence: Annotated[float, typer.Option(help="For all the certificates together.")] = CONFIDENCE,
    time_limit: Annotated[float, typer.Option(help="Seconds that the ceiling may take.")] = SECONDS,
    as_json: AsJson = False,
) -> None:
    """Compare every policy on a store, against the best possible."""
    for name in between or ():
        scorer_named(name, "--between")
    plan = shared.plan(store)
    ranking, cap, current = plan.ranking, plan.cap, plan.ranking.policy.name
    asked = exam_for(ranking.store, exam)
    comparison, points, questions = None, None, None
    if asked is not None:
        comparison = comparing.compare(
            ranking, asked, as_of=shared.as_of, target=target, confidence=confidence
        )
        full_cap = max(one.full_cap for one in comparison.standings.values())
        points = ceiling(grade(ranking, asked), ceiling_caps(cap, full_cap), time_limit)
    names = between or (current, comparison.proposed(cap) if comparison else comparing.usual_rival(current))
    first, second = (comparing.rerank(ranking, name, shared.as_of) for name in names)
    memories = comparing.differing_memories(first, second, cap)
    if asked is not None:
        questions = comparing.differing_questions(grade(first, asked), grade(second, asked), cap)
    headline = (
        comparison.headline(cap) if comparison else comparing.difference_sentence(memories, "memory", *names)
    )
    if as_json:
        return print_json(
            {
                "answer": headline,
                "cap": cap,
                "questions": comparison and comparison.questions,
                "policies": _policies(comparison, cap),
                "ceiling": points,
                "correction": comparison and comparison.correction,
                "between": {"names": names, "memories": memories, "questions": questions},
                "problems": ranking.store.notices,
            }
        )
    say(headline, "bold")
    say_setting(ranking)
    if comparison is None or points is None or questions is None:
        say(f"{comparing.NEEDS_AN_EXAM} Name one with --exam FILE.")
    else:
        print_table(comparison.table(cap))
        say(ceiling_sentence(points, cap))
        say(f"{comparison.correction} {comparison.certificate_note(names[1], cap)}")
        say(comparing.difference_sentence(questions, "question", *names), "bold")
        print_table(questions.rename({"kept_by": comparing.only_by("question")}), 12)
        say(comparing.difference_sentence(memories, "memory", *names), "bold")
    print_table(memories.rename({"kept_by": comparing.only_by("memory")}), 12)
    say_notices(ranking.store.notices)
    if comparison is None:
        assumed = {one.policy.name: comparing.assumed_by(one) for one in (first, second)}
    else:
        assumed = {name: one.notices for name, one in comparison.standings.items()}
    for name, notices in assumed.items():
        for notice in notices:
            say(f"{name}: {notice.message}", "dim")
    if comparison is not None:
        certified = comparison.table(cap).select(pl.col("certified cap").is_not_null().any()).item()
        say(" ".join((NO_LANGUAGE_MODEL, *(CERTIFICATE_ASSUMPTIONS if certified else ()))), "dim")
    return None


def _policies(comparison: comparing.Comparison | None, cap: int) -> list[dict[str, Any]]:
    if comparison is None:
        return [
            {"name": name} | dict.fromkeys(("minimum_cap", "certified_cap", "passed", "curve"))
            for name in SCORERS
        ]
    return [
        {
            "name": one.name,
            "minimum_cap": one.minimum_cap,
            "certified_cap": one.certificate.cap,
            "certified_reason": one.certificate.reason,
            "passed": one.at(cap),
            "curve": one.curve,
            "assumed": one.notices,
        }
        for one in comparison.best_first(cap)
    ]
