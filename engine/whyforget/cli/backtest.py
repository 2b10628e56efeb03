"""The commands that try caps and policies: on a search log, side by side, and in the days ahead."""

from typing import Annotated

import polars as pl
import typer

from whyforget.caps.ceiling import SECONDS
from whyforget.caps.compare import shared_notices
from whyforget.cli.options import (
    AsJson,
    Clustered,
    ExamFile,
    Fallback,
    Shared,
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
    say_rest,
    say_setting,
)
from whyforget.cli.stores import print_explanation
from whyforget.model.errors import InputError
from whyforget.model.policy import policy_toml
from whyforget.model.text import with_cap_units
from whyforget.model.times import day
from whyforget.read.writing import write_file
from whyforget.study import Study


@command("backtest support-fleet --cap 40", brief=True)
def backtest(
    shared: Clustered,
    store: StoreName,
    target: Annotated[float, typer.Option(help="The share of searches to serve.")] = Study.target,
    why: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Explain that miss, as of its night.")
    ] = None,
    fallback: Fallback = None,
    as_json: AsJson = False,
) -> None:
    study = shared.spread_study(store, needs="log", target=target).with_recall(fallback=fallback)
    with progress_bar() as progress:
        found = study.backtest(progress)
    if why is not None and why > found.misses.height:
        raise InputError("--why", f"there is no miss {why}", f"There are {found.misses.height:,}")
    explained = None if why is None else found.why(why - 1)
    notices = (*study.store.notices, *found.notices)
    real = found.real_misses
    if as_json:
        return print_json(found, why=explained, problems=notices)
    if why is not None and explained is not None:
        say(f"Miss {why}, as it stood on the night before {day(found.misses['time'][why - 1])}:")
        return print_explanation(explained, "Cause: simulated. This policy would have done it.")
    if real.misses.height:
        say(real.sentence, "bold")
        print_table(real.misses.with_columns(pl.col("time").dt.date()).drop("id").reverse(), 5)
    say(found.sentence, "bold")
    say(found.detail)
    say(found.decision.sentence)
    if found.fallback_note:
        say(found.fallback_note)
    say(f"{study.store.name} · policy {study.policy.name}", "dim")
    curve = found.curve.gather_every(-(-found.curve.height // (5 if is_brief() else 12)))
    print_table(with_cap_units(curve, study.policy.unit))
    if found.misses.height:
        if not is_brief():
            print_table(found.by_week())
            if found.by_user().height > 1:
                print_table(found.by_user())
        say("The simulated misses; --why N explains one:", "bold")
        listed = found.misses.with_row_index("N", 1).with_columns(found.misses["time"].dt.date()).drop("id")
        if is_brief():
            listed = listed.select("N", "scope", "question", "content")
        print_table(with_cap_units(listed, study.policy.unit), 6)
    return say_notices(notices)


@command("tune support-fleet --cap 40 -o policy.toml")
def tune(
    shared: Shared,
    store: StoreName,
    output: Annotated[str | None, typer.Option("--output", "-o", help="Write the policy file here.")] = None,
    as_json: AsJson = False,
) -> None:
    shared.check_output(output, store)
    study = shared.study(store, needs="log")
    with progress_bar() as progress:
        found = study.tune(progress)
    if output is not None:
        write_file(output, policy_toml(found.policy).encode(), shared.files_read(store))
    notices = (*study.store.notices, *found.notices)
    if as_json:
        return print_json(found, problems=notices)
    say(found.sentence, "bold")
    say(found.detail)
    print_table(
        found.tried.unique(["policy", "yours"], keep="first", maintain_order=True)[
            "policy", "yours", "earlier", "later"
        ]
    )
    if output is not None:
        smaller = f", and --cap {found.same_service_cap} for the same service" * bool(found.same_service_cap)
        say(f"Wrote {output}, at {study.policy.cap_label}. Use it with --policy {output}{smaller}.")
    elif found.is_better:
        say("Add -o policy.toml to save it.", "dim")
    return say_notices(notices)


Between = Annotated[
    tuple[str, str] | None,
    typer.Option(metavar="A B", help="List what these two differ on; else yours and the best other."),
]


@command("compare priya --cap 10 --between default recency", brief=True)
def compare(
    shared: Shared,
    store: StoreName,
    exam: ExamFile = None,
    between: Between = None,
    target: Target = Study.target,
    confidence: Annotated[float, typer.Option(help="For all the certificates together.")] = Study.confidence,
    time_limit: Annotated[float, typer.Option(help="Seconds that the ceiling may take.")] = SECONDS,
    as_json: AsJson = False,
) -> None:
    study = shared.study(store, exam, target=target, confidence=confidence)
    if study.exam is not None and study.grading is None:
        problem = "no question applies to these memories, so nothing would be checked"
        raise InputError(study.exam.name, problem, "Add a question, or choose another user")
    result = study.compare(*between or ())
    leaderboard, questions, memories = result.leaderboard, result.questions, result.memories
    ceiling = leaderboard and study.ceiling(time_limit)
    if as_json:
        return print_json(
            result, ceiling=ceiling and ceiling.points, problems=shared_notices(study.store, study.grading)
        )
    named = {study.policy.name, *(between or ())}
    say(result.sentence, "bold")
    say_setting(study.ranking)
    if result.board and ceiling and questions:
        _print_leaders(with_cap_units(result.board.table, study.policy.unit), named)
        say(ceiling.sentence)
        if not is_brief():
            say(result.certificate_sentence)
        say(questions.sentence, "bold")
        print_table(questions.table, 3)
        say(memories.sentence, "bold")
    elif result.board:
        _print_leaders(result.board.table, named)
        say(memories.sentence, "bold")
    else:
        say(f"{result.needs_an_exam} Name one with --exam FILE.")
    if not (leaderboard and is_brief()):
        print_table(memories.table, 8)
    say_notices(shared_notices(study.store, study.grading))
    for name, notices in result.assumed.items():
        for notice in notices if name in named or not is_brief() else ():
            say(f"{name}: {notice.message}", "dim")
    return say(result.caveats, "dim") if leaderboard else None


def _print_leaders(table: pl.DataFrame, named: set[str]) -> None:
    """The best few policies, and those that the user named."""
    shown = (
        table.filter((pl.int_range(pl.len()) < 3) | pl.col("policy").is_in(named)) if is_brief() else table
    )
    print_table(shown)
    say_rest(table.height - shown.height, "policies")


@command("forecast priya --cap 30", brief=True)
def forecast(
    shared: Shared,
    store: StoreName,
    exam: ExamFile = None,
    target: Target = Study.target,
    as_json: AsJson = False,
) -> None:
    study = shared.study(store, exam, target=target)
    found = study.forecast()
    if as_json:
        return print_json(found)
    say(found.headline, "bold")
    for sentence in found.sentences:
        if sentence != found.headline:
            say(sentence)
    if failure := found.first_failure:
        say(failure.sentence + (f" User: {failure.scope}." if found.scopes.height > 1 else ""))
    if found.scopes.height > 1:
        growth = found.scopes.select("scope", "used", "per_day", "binds_in_days")
        growth = growth.rename({"per_day": "added a day", "binds_in_days": "days until the cap binds"})
        print_table(growth, 5)
    if study.ranking.fades:
        fades = pl.col("fades_at").dt.date().alias("fades on")
        print_table(found.needed.select("scope", fades, "status", "id", "content", "question"), 9)
    say_assumptions(found.assumptions)
    say_setting(study.ranking)
    return say_notices(study.notices)
