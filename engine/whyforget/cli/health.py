"""The command that says what is wrong with a store."""

from typing import Annotated

import typer

from whyforget.analysis.health import TITLES
from whyforget.api.inspecting import Health
from whyforget.api.study import Study
from whyforget.cli.options import AsJson, ExamFile, Shared, StoreName, with_shared
from whyforget.cli.output import print_json, say, say_notices, say_setting
from whyforget.model.errors import InputError, choose_from
from whyforget.model.text import count, one_line

MOST_OF_A_KIND = 10
MOST_IDS = 8

app = typer.Typer()


@app.command(epilog="Example: whyforget health priya")
@with_shared
def health(
    shared: Shared,
    store: StoreName,
    exam: ExamFile = None,
    fail_on: Annotated[
        list[str] | None, typer.Option("--fail-on", metavar="KIND", help="Exit 1 on such a finding.")
    ] = None,
    hybrid: Annotated[bool, typer.Option("--hybrid", help="Let a model suggest more safety facts.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find conflicts, secrets, safety facts at risk and more. It needs no exam."""
    fatal = {kind.strip() for kinds in fail_on or [] for kind in kinds.split(",")}
    for kind in sorted(fatal - TITLES.keys()):
        raise InputError("--fail-on", f"there is no kind {kind!r}", choose_from(kind, TITLES))
    study = shared.study(store, exam)
    checked = study.health(hybrid=True) if hybrid else study.health()
    if as_json:
        print_json(
            vars(checked) | {"mends": study.effect_of_mends() or None, "problems": study.plan().notices}
        )
    else:
        _print(study, checked)
    if any(finding.kind in fatal for finding in checked.findings):
        raise typer.Exit(1)


def _print(study: Study, checked: Health) -> None:
    say(f"{count(len(checked.findings), 'finding')}." if checked.findings else "No findings.", "bold")
    if checked.not_covered:
        say(checked.not_covered, "yellow")
    say_setting(study.ranking)
    for kind, title, found in checked.by_kind():
        say(f"\n{title}", "bold")
        for finding in found[:MOST_OF_A_KIND]:
            say(f"- {finding.message}")
            say(f"  {finding.mend}")
            if finding.ids and finding.scope is not None:
                scope = f"user {one_line(finding.scope, 40)}, " if len(study.store.scopes) > 1 else ""
                more = ", …" if len(finding.ids) > MOST_IDS else ""
                say(f"  {scope}ids {', '.join(finding.ids[:MOST_IDS])}{more}", "dim")
        if len(found) > MOST_OF_A_KIND:
            say(f"… and {len(found) - MOST_OF_A_KIND:,} more; --json lists them all.", "dim")
        if kind == "duplicate" and checked.merge:
            say(checked.merge)
    if effect := study.effect_of_mends():
        say(f"\nWhat if every sure finding were mended? {effect}", "bold")
    say_notices(study.plan().notices)
