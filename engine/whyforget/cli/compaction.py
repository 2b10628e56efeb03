"""The drift command, and reproducible summaries."""

from typing import Annotated, Any

import polars as pl
import typer

from whyforget.api.loading import load_store
from whyforget.cli.options import AsJson, ExamFile, Shared, StoreName, exam_for, with_shared
from whyforget.cli.output import print_json, print_table, say
from whyforget.cli.summariser import run_summariser
from whyforget.compaction import loops, losses
from whyforget.compaction.summary import rederive, summarise, worth_sentence
from whyforget.exam.grading import Grading, grade
from whyforget.formats.writing import write_file
from whyforget.model.errors import InputError
from whyforget.model.text import count
from whyforget.policy.plan import Plan, cut

app = typer.Typer()
Keep = Annotated[float, typer.Option(help="The share of claims that a round keeps.")]
Drop = Annotated[str, typer.Option(help=f"Which claims go: {', '.join(loops.DROP_RULES)}.")]


def _one_scope(shared: Shared, store: str, exam: str | None) -> tuple[Plan, Grading | None]:
    plan = cut(shared.plan(store).ranking.within(None))
    questions = exam_for(plan.ranking.store, exam)
    return plan, None if questions is None else grade(plan.ranking, questions)


@app.command(epilog="Example: whyforget drift priya --keep 0.7 --drop head")
@with_shared
def drift(
    shared: Shared,
    store: StoreName,
    exam: ExamFile = None,
    keep: Keep = 0.7,
    rounds: Annotated[int, typer.Option(help="How many times to compact.")] = 4,
    drop: Drop = "tail",
    summariser: Annotated[
        str | None, typer.Option(metavar="CMD", help="A program: text in, text out.")
    ] = None,
    timeout: Annotated[float, typer.Option(help="Seconds for each run of the summariser.")] = 120,
    output: Annotated[
        str | None, typer.Option("--output", "-o", help="Save the summariser's result.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what a summary of a summary loses, against re-deriving."""
    plan, grading = _one_scope(shared, store, exam)
    if summariser is not None:
        return run_summariser(
            plan,
            grading,
            summariser,
            rounds=rounds,
            timeout=timeout,
            output=output,
            as_json=as_json,
            sources=shared.files_read(store, exam),
        )
    if output is not None:
        raise InputError("-o", "it saves a summariser's result", "Add --summariser CMD, or use `summary`")
    result = loops.drift(plan.ranking, keep=keep, rounds=rounds, drop=drop)
    if as_json:
        return print_json(
            {"naive": _loop(result.naive, grading), "rederived": _loop(result.rederived, grading)}
        )
    say(result.sentence, "bold")
    broken = losses.naive_breaks(result, grading)
    say(f"{losses.breaks_sentence(result, broken)} {losses.idempotence_sentence(result)}")
    held = {"naive": result.naive.claims, "re-derived": result.rederived.claims}
    print_table(pl.DataFrame(held).with_row_index("round"))
    say("The round in which each claim is lost:", "bold")
    print_table(losses.losses_by_round(result, broken).rename({"rederived": "re-derived"}))
    return say(" ".join(worth_sentence(plan, grading, keep=keep, drop=drop)))


def _loop(loop: loops.Loop, grading: Grading | None) -> dict[str, Any]:
    shown = {key: getattr(loop, key) for key in ("claims", "survivors", "idempotent")}
    shown["lost"] = losses.lost_rounds(loop).drop_nulls("lost_in").select("id", "content", round="lost_in")
    if grading is not None:
        shown["questions"] = losses.breaking_rounds(loop, grading).select("id", "breaks_in")
    return shown


@app.command(epilog="Example: whyforget summary priya --cap 12 --evicted")
@with_shared
def summary(
    shared: Shared,
    store: StoreName,
    keep: Keep = 0.7,
    drop: Drop = "tail",
    evicted: Annotated[bool, typer.Option("--evicted", help="Summarise only what the cap evicts.")] = False,
    output: Annotated[str | None, typer.Option("--output", "-o", help="Save it as a native record.")] = None,
    again: Annotated[
        str | None, typer.Option("--rederive", metavar="FILE", help="Exit 1 unless this summary re-derives.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a summary that can be re-derived. It records its sources, ratio and drop rule."""
    plan = shared.plan(store)
    if again is not None:
        same = all(
            rederive(saved, plan.ranking) == saved["content"]
            for saved in load_store(again).records.to_dicts()
        )
        if as_json:
            print_json({"same": same})
        else:
            say(
                "It re-derives to the same text."
                if same
                else "It re-derives to another text: a source has changed."
            )
        raise typer.Exit(0 if same else 1)
    made = summarise(plan, keep=keep, drop=drop, evicted_only=evicted)
    if output is not None:
        write_file(output, made.jsonl(), shared.files_read(store))
    if as_json:
        return print_json(made.record)
    say(f"The summary keeps {count(made.kept.height, 'claim')} and omits {made.omitted.height:,}.", "bold")
    say(made.text)
    return print_table(made.omitted.select("id", omitted="content"))
