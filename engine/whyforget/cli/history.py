"""The commands that answer a complaint and compare exports."""

import dataclasses
from typing import Annotated

import polars as pl
import typer

from whyforget.claims.judge import judge_named, offer
from whyforget.cli.options import AsJson, Hybrid, JudgeOption, ModelOption, Shared, StoreName, command
from whyforget.cli.output import (
    as_flags,
    print_json,
    print_table,
    progress_bar,
    say,
    say_notices,
)
from whyforget.model.errors import InputError, UnknownUserError
from whyforget.model.text import quote
from whyforget.model.times import parse_as_of
from whyforget.present.answer import Dossier
from whyforget.read.writing import write_file
from whyforget.sources.live.live import Live
from whyforget.sources.opening import source_of
from whyforget.sources.saved import changes_between
from whyforget.sources.source import Together


@command('ask priya "it forgot that I don\'t eat meat" --cap 16', brief=True)
def ask(
    shared: Shared,
    store: StoreName,
    complaint: Annotated[
        str | None,
        typer.Argument(
            metavar="[COMPLAINT]", help="In the user's own words, or an id. With none, all is listed."
        ),
    ] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="DOSSIER.html", help="Also write the dossier.")
    ] = None,
    reasons: Annotated[bool, typer.Option("--reasons", help="Put the ledger's reasons in it.")] = False,
    hybrid: Hybrid = False,
    model: ModelOption = None,
    judge: JudgeOption = None,
    as_json: AsJson = False,
) -> None:
    """With no complaint, it lists all of one user."""
    shared.check_output(output, store)
    source, policy = shared.checked(store, None)
    if isinstance(source, Live) and source.record:
        source = dataclasses.replace(source, may_be_empty=True)
    # Where there are several exports, the user may be one whom only an earlier one has.
    opening = shared if source.extent().memories else dataclasses.replace(shared, scope=None)
    try:
        study = opening.study_of(source, policy, None)
    except UnknownUserError:
        study = dataclasses.replace(shared, scope=None).study_of(source, policy, None)
    if complaint is None:
        return _show_all(study.dossier(shared.scope), output, shared.files_read(store), as_json)
    with progress_bar() as bar:
        answer = study.ask(
            complaint, user=shared.scope, hybrid=hybrid, model=model, judge=judge, progress=bar
        )
    notes = [as_flags(note) for note in answer.search_notes]
    said, why = answer.reply, answer.why
    if output is not None:
        write_file(output, answer.dossier(reasons=reasons), shared.files_read(store))
    if as_json:
        return print_json(answer, search_notes=notes)
    say(said.headline, "bold")
    if why is not None:
        text = answer.candidates[0]["content"]
        say(f"Sure match: {why.id}" + (f" {quote(text, 200)}." if text else "."))
        say(why.cause_label)
    say(f"{said.why} {said.remedy}".strip())
    if answer.candidates:
        say(answer.search_sentence, "dim")
    for caution in (*said.cautions, *notes):
        say(f"Note: {caution}", "yellow")
    if (
        answer.inquiry.judged
        and judge is None
        and (offered := offer(answer.inquiry.judged.verdict == "unsure"))
    ):
        say(as_flags(offered), "dim")
    print_table(answer.events() if why else pl.DataFrame(answer.candidates), 14)
    if said.simulation:
        say(f"Simulation, not evidence: {said.simulation}", "dim")
    return None if output is None else say(f"Wrote {output}.")


def _show_all(dossier: Dossier, output: str | None, inputs: list[str], as_json: bool) -> None:
    if output is not None:
        write_file(output, dossier.html(), inputs)
    memories = dossier.memories.select("state", "id", "content", "status", "cause")
    if as_json:
        return print_json(dossier)
    say(dossier.sentence, "bold")
    print_table(memories)
    return None if output is None else say(f"Wrote {output}.")


@command("diff february.json april.json --history history.db", brief=True)
def diff(
    shared: Shared,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The earlier export, or a snapshot: NAME@1.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The later export, or a snapshot: NAME@2.")],
    history: Annotated[str | None, typer.Option(metavar="FILE", help="mem0's history.db.")] = None,
    judge: JudgeOption = None,
    as_json: AsJson = False,
) -> None:
    """No policy is simulated."""
    shared.policy_for(None)  # a mistyped option is refused, though no ranking is made
    parse_as_of(shared.as_of or "latest")
    if shared.more:
        mend = "Put each export's files in a folder of its own, and name a history with --history"
        raise InputError("--with", "it does not say which export the file belongs to", mend)
    mem0 = None if history is None else source_of(history)
    both = shared.source(old, new)
    assert isinstance(both, Together)
    with progress_bar() as bar:
        found = changes_between(both.parts[0], both.parts[1], mem0, shared.scope, judge_named(judge), bar)
    if as_json:
        return print_json(found)
    say_notices(each for each in found.notices if each.kind == "wrong-order")
    say(found.headline, "bold")
    say(found.detail)
    lists = found.lists()
    for title, rows in lists.items():
        say(f"\n{title}", "bold")
        print_table(rows, max(3, 24 // len(lists) - 7))
    if found.offer:
        say(as_flags(found.offer), "dim")
    return say_notices(each for each in found.notices if each.kind != "wrong-order")
