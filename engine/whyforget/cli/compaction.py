"""The commands about summaries."""

from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from whyforget.claims.judge import judge_named, offer
from whyforget.cli.options import AsJson, ExamFile, JudgeOption, Shared, StoreName, command
from whyforget.cli.output import (
    as_flags,
    fitting,
    is_brief,
    print_json,
    print_table,
    progress_bar,
    say,
    say_notices,
    say_rest,
    say_setting,
)
from whyforget.compaction.lineage import Trace
from whyforget.compaction.loops import DROP_RULES, Drift
from whyforget.compaction.rounds import MEND_HEADING, SIMULATED, Rounds
from whyforget.compaction.summariser import SummariserRun
from whyforget.compaction.transcripts import find_transcript, follow_transcript
from whyforget.model.errors import InputError
from whyforget.model.text import count, one_line, quote, ranges
from whyforget.read.writing import check_writable, write_file
from whyforget.sources.git import GitFile

MOST_FINDINGS, MOST_ROUNDS, MOST_TREES, MOST_SOURCES, MOST_INDENTS = 6, 6, 2, 8, 8
Keep = Annotated[float, typer.Option(help="The share of claims that a round keeps.")]
Drop = Annotated[str, typer.Option(help=f"Which claims go: {', '.join(DROP_RULES)}.")]


@command("drift long-session -o rules.md", brief=True)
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
        str | None, typer.Option("--output", "-o", help="Save lost rules (.md), or a summariser's result.")
    ] = None,
    judge: JudgeOption = None,
    git: Annotated[bool, typer.Option("--git", help="Follow a memory file through its commits.")] = False,
    as_json: AsJson = False,
) -> None:
    """It follows real ones, or simulates them on a store."""
    transcript = None if git else find_transcript(store, shared.read_options.encoding)
    if transcript or git:
        if summariser or exam or shared.more or (keep, rounds, drop) != (0.7, 4, "tail"):
            problem = "its history has its own rounds" if git else "a transcript has its own compactions"
            mend = "Give it alone, without --summariser, --exam, --keep, --rounds, --drop or other files"
            raise InputError(store, problem, mend)
        if output is not None:
            _check_rules_file(output, store)
        with progress_bar() as progress:
            if transcript:
                real = follow_transcript(transcript, judge, session=shared.scope, progress=progress)
            else:
                real = GitFile(store, shared.read_options).rounds(judge_named(judge), shared.scope, progress)
        if output is not None:
            write_file(output, real.mend(), [store])
        return print_json(real) if as_json else _say_rounds(real, output)
    study = shared.study(store, exam)
    study = study.replace(scope=study.store.one_scope(study.scope))
    if summariser is None:
        if output is not None:
            raise InputError("-o", "it saves a summariser's result", "Add --summariser CMD, or use `summary`")
        result = study.drift(keep=keep, rounds=rounds, drop=drop)
        if as_json:
            return print_json(result)
        return _say_drift(result, study.summary_worth(keep=keep, drop=drop))
    with progress_bar() as progress:
        run = study.summariser_drift(
            summariser, rounds=rounds, timeout=timeout, judge=judge, progress=progress
        )
    # Printed first, so that a slow run is not lost to a file that cannot be written.
    print_json(run.model_dump()) if as_json else _say_run(run)
    if output is not None:
        write_file(output, f"{run.model_dump_json()}\n".encode(), shared.files_read(store, exam))
        if not as_json:
            say(f"Wrote {output}. Open it on the Compaction page, under Summariser.")
    return None


def _check_rules_file(output: str, store: str) -> None:
    """An existing file may be the user's own memory file, which the lost rules must not replace."""
    if not output.lower().endswith(".md"):
        raise InputError("-o", "it saves the lost rules as Markdown", "Name a .md file, or use --json")
    check_writable(output, [store])
    if Path(output).is_file() and not Path(output).read_bytes().startswith(MEND_HEADING.encode()):
        raise InputError(output, "it exists, and would be replaced", "Name a new file, and paste from that")


def _say_rounds(real: Rounds, output: str | None) -> None:
    findings = fitting(real.explained, MOST_FINDINGS) or [(real.sentence, None)]
    for place, (finding, became) in enumerate(findings):
        say(finding, "" if place else "bold")
        if became:
            say(f"  It became {quote(became, 160)}.")
    say_rest(len(real.findings) - MOST_FINDINGS, "findings")
    if real.tally:
        say(f"\n{real.tally} Judged by {one_line(real.judge, 40)}.")
        unsure = [claim for claim in real.rounds[-1].claims if claim.verdict == "unsure" and claim.evidence]
        for claim in unsure[:2]:
            say(f"Unsure: {quote(claim.text)} against {quote(claim.evidence or '')}.")
        _say_offer(real.judge, len(unsure))
        curves = real.curves()
        unused = [name for name in ("partly", "altered", "unsure") if not curves[name].sum()]
        curves = curves.drop(unused).rename({"rederived": "re-derived (simulated)"})
        print_table(curves.tail(MOST_ROUNDS) if is_brief() else curves)
        say_rest(curves.height - MOST_ROUNDS, "rounds before these")
        say(SIMULATED, "dim")
    if unread := [each.number for each in real.rounds if not each.readable]:
        say(f"Unreadable, being encrypted or not saved: the summary of round {ranges(unread)}.", "yellow")
    rules = count(len(real.rules_to_mend), "lost or altered rule")
    if output is not None:
        say(f"Wrote {rules} to {output}.")
    elif real.rules_to_mend:
        say(f"Add -o rules.md to save {rules}, ready to paste back.")
    say_notices(real.notices)


def _say_drift(result: Drift, worth: tuple[str, str]) -> None:
    say(result.sentence, "bold")
    say("This is a simulation. For real losses, name a transcript, or add --git.")
    say(f"{result.breaks_sentence} {result.idempotence_sentence}")
    held = {"naive": result.naive.claims, "re-derived": result.rederived.claims}
    print_table(pl.DataFrame(held).with_row_index("round"))
    say("The round in which each claim is lost:", "bold")
    lost = result.lost().rename({"rederived": "re-derived"})
    print_table(lost.sort(pl.col("breaks").is_null(), maintain_order=True) if is_brief() else lost, 5)
    say(" ".join(worth))


def _say_run(run: SummariserRun) -> None:
    say(run.sentence, "bold")
    say(run.caveat, "dim")
    held = {name.lower(): loop.claims for name, loop in run.loops.items()}
    held |= {f"{name.lower()}, unsure": loop.unsure for name, loop in run.loops.items() if any(loop.unsure)}
    print_table(pl.DataFrame(held).with_row_index("round"))
    say(run.idempotence)
    for name, loop in run.loops.items():
        last = loop.rounds[-1]
        say(f"\n{name}, round {run.last_round}", "bold")
        print_table(run.claim_table(last), 5)
        _say_invented(last.invented)
        if last.failing:
            say(f"Exam questions that fail: {', '.join(last.failing)}")
    _say_offer(run.judge, run.naive.unsure[-1] + run.rederived.unsure[-1])


@command("summary priya --cap 12 --evicted", brief=True)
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
    """It records its sources, ratio and drop rule."""
    shared.check_output(output, store)
    study = shared.study(store)
    if again is not None:
        same = study.rederives(again)
        said = "It re-derives to " + ("the same text." if same else "another text: a source has changed.")
        print_json(same=same) if as_json else say(said)
        raise typer.Exit(0 if same else 1)
    made = study.summary(keep=keep, drop=drop, evicted_only=evicted)
    if output is not None:
        write_file(output, made.jsonl(), shared.files_read(store))
    if as_json:
        return print_json(made.record)
    say(f"The summary keeps {count(made.kept.height, 'claim')} and omits {made.omitted.height:,}.", "bold")
    claims = made.text.splitlines()
    say("\n".join(fitting(claims, 12)))
    say_rest(len(claims) - 12, "lines")
    return print_table(made.omitted.select("id", omitted="content"), 8)


@command("lineage support-fleet --scope farid", brief=True)
def lineage(
    shared: Shared,
    store: StoreName,
    without: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="What if this memory were gone? Repeatable.")
    ] = None,
    judge: JudgeOption = None,
    as_json: AsJson = False,
) -> None:
    study = shared.study(store)
    found, notices = study.lineage(judge), study.plan().notices
    summaries = found.summaries
    sentence, lost = study.without_sources(without) if without else (found.sentence, None)
    if as_json:
        return print_json(found, not_rederivable=lost, problems=notices)
    say(sentence, "bold")
    say_setting(study.ranking)
    if lost is not None:
        for summary in fitting(lost, 12):
            say(f"- {one_line(summary.id)} {quote(summary.content, 160)}")
        say_rest(len(lost) - 12, "summaries")
    elif summaries:
        say(found.caveat, "dim")
        traces = [found.trace(summary) for summary in fitting(summaries, MOST_TREES)]
        for trace in traces:
            _say_tree(trace, len(study.store.scopes) > 1)
        say_rest(len(summaries) - MOST_TREES, "summaries")
        judged = (one for trace in traces for one in trace.originals.values())
        _say_offer(found.judge.name, sum(one.verdict == "unsure" for one in judged))
    else:
        say("A summary lists the ids of its source memories in derived_from.")
    return say_notices(notices)


def _say_tree(trace: Trace, name_scope: bool) -> None:
    summary, branches = trace.summary, trace.tree[1:]
    scope = f"{one_line(summary.scope, 40)}, " if name_scope else ""
    say(f"\n{scope}{one_line(summary.id)} {quote(summary.content, 160)}", "bold")
    say(" ".join([*(f"{flag.capitalize()}." for flag in summary.flags), trace.sentence]))
    for branch in fitting(branches, MOST_SOURCES):
        text = "" if branch.content is None else f" {quote(branch.content, 100)}"
        indent = "  " * min(branch.level, MOST_INDENTS)
        say(f"{indent}└ [{trace.label(branch)}] {one_line(branch.id)}{text}")
        judged = None if branch.repeated else trace.originals.get(branch.id)
        if judged and judged.evidence and judged.evidence.rstrip(".") != judged.text.rstrip("."):
            say(f"{indent}  The summary says {quote(judged.evidence, 160)}")
    say_rest(len(branches) - MOST_SOURCES, "sources")
    _say_invented(trace.invented)


def _say_invented(sentences: list[str]) -> None:
    for sentence in sentences:
        say(f"Invented: {quote(sentence, 200)}")


def _say_offer(judge: str | None, unsure: int) -> None:
    if judge == "words" and (sentence := offer(unsure)):
        say(as_flags(sentence), "dim")
