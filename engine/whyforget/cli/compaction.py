"""The commands about summaries."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from whyforget.claims.judge import Judged, offer
from whyforget.cli.options import AsJson, ExamFile, JudgeOption, Shared, StoreName, with_shared
from whyforget.cli.output import (
    MOST_ROWS,
    print_json,
    print_table,
    progress_bar,
    say,
    say_notices,
    say_setting,
)
from whyforget.compaction.lineage import Summaries
from whyforget.compaction.loops import DROP_RULES
from whyforget.model.errors import InputError
from whyforget.model.text import count, one_line, quote
from whyforget.read.writing import write_file
from whyforget.study import Study


def run_summariser(
    study: Study,
    command: str,
    *,
    rounds: int,
    timeout: float,
    output: str | Path | None,
    as_json: bool,
    sources: Iterable[str | Path] = (),
    judge: str | None = None,
) -> None:
    """`sources` are the files that were read, which `output` must not replace."""
    with progress_bar() as progress:
        run = study.summariser_drift(command, rounds=rounds, timeout=timeout, judge=judge, progress=progress)
    # Printed first, so that a slow run is not lost to a file that cannot be written.
    if as_json:
        print_json(run.model_dump())
    else:
        say(run.sentence, "bold")
        say(run.caveat, "dim")
        held = {name.lower(): loop.claims for name, loop in run.loops.items()}
        held |= {
            f"{name.lower()}, unsure": loop.unsure for name, loop in run.loops.items() if any(loop.unsure)
        }
        print_table(pl.DataFrame(held).with_row_index("round"))
        say(run.idempotence)
        for name, loop in run.loops.items():
            last = loop.rounds[-1]
            say(f"\n{name}, round {run.last_round}", "bold")
            print_table(run.claim_table(last))
            _say_invented(last.invented)
            if last.failing:
                say(f"Exam questions that fail: {', '.join(last.failing)}")
        matches = (match for loop in run.loops.values() for match in loop.rounds[-1].matches)
        _say_offer(run.judge, [Judged(match.id, match.verdict, match.sentence) for match in matches])
    if output is not None:
        write_file(output, f"{run.model_dump_json()}\n".encode(), sources)
        if not as_json:
            say(f"Wrote {output}. Open it on the Compaction page, under Summariser.")


app = typer.Typer()
Keep = Annotated[float, typer.Option(help="The share of claims that a round keeps.")]
Drop = Annotated[str, typer.Option(help=f"Which claims go: {', '.join(DROP_RULES)}.")]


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
    judge: JudgeOption = None,
    as_json: AsJson = False,
) -> None:
    """Show what a summary of a summary loses, against re-deriving."""
    study = shared.study(store, exam)
    study = study.replace(scope=study.store.one_scope(study.scope))
    if summariser is not None:
        sources = shared.files_read(store, exam)
        return run_summariser(
            study,
            summariser,
            rounds=rounds,
            timeout=timeout,
            output=output,
            as_json=as_json,
            sources=sources,
            judge=judge,
        )
    if output is not None:
        raise InputError("-o", "it saves a summariser's result", "Add --summariser CMD, or use `summary`")
    result = study.drift(keep=keep, rounds=rounds, drop=drop)
    if as_json:
        return print_json(result)
    say(result.sentence, "bold")
    say(f"{result.breaks_sentence} {result.idempotence_sentence}")
    held = {"naive": result.naive.claims, "re-derived": result.rederived.claims}
    print_table(pl.DataFrame(held).with_row_index("round"))
    say("The round in which each claim is lost:", "bold")
    print_table(result.lost().rename({"rederived": "re-derived"}))
    return say(" ".join(study.summary_worth(keep=keep, drop=drop)))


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
    shared.check_output(output, store)
    study = shared.study(store)
    if again is not None:
        same = study.rederives(again)
        if as_json:
            print_json(same=same)
        else:
            say(
                "It re-derives to the same text."
                if same
                else "It re-derives to another text: a source has changed."
            )
        raise typer.Exit(0 if same else 1)
    made = study.summary(keep=keep, drop=drop, evicted_only=evicted)
    if output is not None:
        write_file(output, made.jsonl(), shared.files_read(store))
    if as_json:
        return print_json(made.record)
    say(f"The summary keeps {count(made.kept.height, 'claim')} and omits {made.omitted.height:,}.", "bold")
    say(made.text)
    return print_table(made.omitted.select("id", omitted="content"))


MOST_TREES = 10
MOST_INDENTS = 8

Without = Annotated[
    list[str] | None,
    typer.Option("--without", metavar="ID", help="What if this memory were gone? Repeatable."),
]


@app.command(epilog="Example: whyforget lineage support-fleet --scope farid")
@with_shared
def lineage(
    shared: Shared,
    store: StoreName,
    without: Without = None,
    judge: JudgeOption = None,
    as_json: AsJson = False,
) -> None:
    """Trace a store's summaries to their sources, and judge what each kept, altered, lost and invented."""
    study = shared.study(store)
    found, notices = study.lineage(judge), study.plan().notices
    summaries = found.summaries
    sentence, lost = study.without_sources(without) if without else (found.sentence, None)
    if as_json:
        return print_json(found, not_rederivable=lost, problems=notices)
    say(sentence, "bold")
    say_setting(study.ranking)
    if lost is not None:
        for summary in lost[:MOST_ROWS]:
            say(f"- {one_line(summary.id)} {quote(summary.content, 160)}")
        _say_rest(len(lost) - MOST_ROWS, "summaries")
    elif summaries:
        say(found.caveat, "dim")
        for summary in summaries[:MOST_TREES]:
            _say_tree(found, summary.scope, summary.id, len(study.store.scopes) > 1)
        _say_rest(len(summaries) - MOST_TREES, "summaries")
        traces = (found.trace(summary.scope, summary.id) for summary in summaries[:MOST_TREES])
        _say_offer(found.judge.name, [one for trace in traces for one in trace.originals.values()])
    else:
        say("A summary lists the ids of its source memories in derived_from.")
    return say_notices(notices)


def _say_tree(found: Summaries, scope: str, id: str, name_scope: bool) -> None:
    compared = found.trace(scope, id)
    summary, branches = compared.summary, compared.tree[1:]
    scope = f"{one_line(summary.scope, 40)}, " if name_scope else ""
    say(f"\n{scope}{one_line(summary.id)} {quote(summary.content, 160)}", "bold")
    say(" ".join([*(f"{flag.capitalize()}." for flag in summary.flags), compared.sentence]))
    for branch in branches[:MOST_ROWS]:
        text = "" if branch.content is None else f" {quote(branch.content, 100)}"
        indent = "  " * min(branch.level, MOST_INDENTS)
        say(f"{indent}└ [{compared.label(branch)}] {one_line(branch.id)}{text}")
        judged = None if branch.repeated else compared.originals.get(branch.id)
        if judged and judged.evidence and judged.evidence.rstrip(".") != judged.text.rstrip("."):
            say(f"{indent}  The summary says {quote(judged.evidence, 160)}")
    _say_rest(len(branches) - MOST_ROWS, "sources")
    _say_invented(compared.invented)


def _say_invented(sentences: list[str]) -> None:
    for sentence in sentences:
        say(f"Invented: {quote(sentence, 200)}")


def _say_offer(judge: str | None, judged: list[Judged]) -> None:
    if judge == "words" and (sentence := offer(judged)):
        say(sentence, "dim")


def _say_rest(number: int, what: str) -> None:
    if number > 0:
        say(f"… and {number:,} more {what}; --json lists them.", "dim")
