"""The drift command, and reproducible summaries."""

from typing import Annotated, Any

import polars as pl
import typer

from whyforget.api.compacting import Losses
from whyforget.api.study import Study
from whyforget.cli.options import AsJson, ExamFile, Shared, StoreName, with_shared
from whyforget.cli.output import print_json, print_table, say
from whyforget.cli.summariser import run_summariser
from whyforget.formats.saving import write_file
from whyforget.model.errors import InputError
from whyforget.model.text import count

app = typer.Typer()
Keep = Annotated[float, typer.Option(help="The share of claims that a round keeps.")]
Drop = Annotated[str, typer.Option(help=f"Which claims go: {', '.join(Study.drop_rules)}.")]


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
    study = shared.study(store, exam).within_one_scope()
    if summariser is not None:
        sources = shared.files_read(store, exam)
        return run_summariser(
            study, summariser, rounds=rounds, timeout=timeout, output=output, as_json=as_json, sources=sources
        )
    if output is not None:
        raise InputError("-o", "it saves a summariser's result", "Add --summariser CMD, or use `summary`")
    result = study.drift(keep=keep, rounds=rounds, drop=drop)
    if as_json:
        return print_json({name: _loop(result, name) for name in ("naive", "rederived")})
    say(result.sentence, "bold")
    say(f"{result.breaks_sentence} {result.idempotence_sentence}")
    held = {"naive": result.naive.claims, "re-derived": result.rederived.claims}
    print_table(pl.DataFrame(held).with_row_index("round"))
    say("The round in which each claim is lost:", "bold")
    print_table(result.lost().rename({"rederived": "re-derived"}))
    return say(" ".join(study.summary_worth(keep=keep, drop=drop)))


def _loop(result: Losses, name: str) -> dict[str, Any]:
    loop = getattr(result, name)
    shown = {key: getattr(loop, key) for key in ("claims", "survivors", "idempotent")}
    shown["lost"] = result.lost_by(loop).select("id", "content", round="lost_in")
    if result.grading is not None:
        shown["questions"] = result.breaking_rounds(loop).select("id", "breaks_in")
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
    shared.check_output(output, store)
    study = shared.study(store)
    if again is not None:
        same = study.rederives(again)
        if as_json:
            print_json({"same": same})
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
