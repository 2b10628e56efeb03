"""The command that says what is wrong with a store."""

import typer

from whyforget.cli.options import AsJson, ExamFile, Shared, StoreName, with_shared
from whyforget.cli.output import print_json, say, say_notices, say_setting
from whyforget.model.text import count, shorten

MOST_OF_A_KIND = 10
MOST_IDS = 8

app = typer.Typer()


@app.command(epilog="Example: whyforget health priya")
@with_shared
def health(shared: Shared, store: StoreName, exam: ExamFile = None, as_json: AsJson = False) -> None:
    """Find duplicates, fading rules, safety facts at risk and more. It needs no exam."""
    study = shared.study(store, exam)
    checked = study.health()
    if as_json:
        return print_json(vars(checked) | {"problems": study.plan().notices})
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
                scope = f"scope {shorten(finding.scope, 40)}, " if len(study.store.scopes) > 1 else ""
                more = ", …" if len(finding.ids) > MOST_IDS else ""
                say(f"  {scope}ids {', '.join(finding.ids[:MOST_IDS])}{more}", "dim")
        if len(found) > MOST_OF_A_KIND:
            say(f"… and {len(found) - MOST_OF_A_KIND:,} more; --json lists them all.", "dim")
        if kind == "duplicate" and checked.merge:
            say(checked.merge)
    return say_notices(study.plan().notices)
