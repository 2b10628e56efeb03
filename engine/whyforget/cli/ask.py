"""The command that answers a user's complaint."""

import dataclasses
from typing import Annotated

import polars as pl
import typer

from whyforget.api.asking import Dossier
from whyforget.cli.flags import as_flags
from whyforget.cli.options import AsJson, Shared, StoreName, with_shared
from whyforget.cli.output import print_json, print_table, progress_bar, say
from whyforget.formats.saving import write_file
from whyforget.model.errors import UnknownUserError
from whyforget.model.text import quote

app = typer.Typer()


@app.command(epilog='Example: whyforget ask priya "it forgot that I don\'t eat meat" --cap 16')
@with_shared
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
    hybrid: Annotated[bool, typer.Option("--hybrid", help="Search by meaning as well as words.")] = False,
    model: Annotated[str | None, typer.Option(metavar="NAME|FOLDER", help="Hybrid, with this model.")] = None,
    as_json: AsJson = False,
) -> None:
    """Answer "why did you forget that?", or show all that is held of one user."""
    shared.check_output(output, store)
    source, policy = shared.checked(store, None)
    # Where there are several exports, the user may be one whom only an earlier one has.
    opening = shared if source.extent().memories else dataclasses.replace(shared, scope=None)
    try:
        study = opening.study_of(source, policy, None)
    except UnknownUserError:
        study = dataclasses.replace(shared, scope=None).study_of(source, policy, None)
    if complaint is None:
        return _show_all(study.dossier(shared.scope), output, shared.files_read(store), as_json)
    with progress_bar() as bar:
        answer = study.ask(complaint, user=shared.scope, hybrid=hybrid, model=model, progress=bar)
    notes = [as_flags(note) for note in answer.search_notes]
    said, why = answer.wording, answer.why
    if output is not None:
        write_file(output, answer.dossier(reasons=reasons), shared.files_read(store))
    if as_json:
        verdict = {name: getattr(answer, name) for name in ("match", "id", "status", "cause", "sentence")}
        more = {"scope": why and why.scope, "recorded_by": why and why.recorded_by, "cautions": said.cautions}
        verdict |= {"enforced": bool(why and why.enforced), "enforced_at": why and why.enforced_at}
        verdict |= {"found_by": answer.found_by, "searched": answer.searched, "search_notes": notes}
        return print_json(
            verdict | more | {"why": said.why, "remedy": said.remedy, "candidates": answer.candidates}
        )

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
    print_table(answer.events() if why else pl.DataFrame(answer.candidates))
    if said.simulation:
        say(f"Simulation, not evidence: {said.simulation}", "dim")
    return None if output is None else say(f"Wrote {output}.")


def _show_all(dossier: Dossier, output: str | None, inputs: list[str], as_json: bool) -> None:
    if output is not None:
        write_file(output, dossier.html(), inputs)
    memories = dossier.memories.select("state", "id", "content", "status", "cause")
    if as_json:
        said = {"scope": dossier.user, "sentence": dossier.sentence, **dossier.counts}
        return print_json(said | {"memories": memories.to_dicts()})
    say(dossier.sentence, "bold")
    print_table(memories)
    return None if output is None else say(f"Wrote {output}.")
