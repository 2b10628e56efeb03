"""The command that says what is wrong with a store."""

from itertools import groupby

import typer

from whyforget.analysis.duplicates import merge_effect
from whyforget.analysis.health import TITLES, check_health
from whyforget.cli.options import AsJson, ExamFile, Shared, StoreName, exam_for, with_shared
from whyforget.cli.output import print_json, say, say_notices, say_setting
from whyforget.model.text import count, shorten

MOST_OF_A_KIND = 10
MOST_IDS = 8

app = typer.Typer()


@app.command(epilog="Example: whyforget health priya")
@with_shared
def health(shared: Shared, store: StoreName, exam: ExamFile = None, as_json: AsJson = False) -> None:
    """Find duplicates, fading rules, safety facts at risk and more. It needs no exam."""
    plan = shared.plan(store)
    findings = check_health(plan)
    merging = merge_effect(plan, exam_for(plan.ranking.store, exam))
    if as_json:
        return print_json({"findings": findings, "merge": merging, "problems": plan.notices})
    say(f"{count(len(findings), 'finding')}." if findings else "No findings.", "bold")
    say_setting(plan.ranking)
    for kind, group in groupby(findings, lambda finding: finding.kind):
        found = list(group)
        say(f"\n{TITLES[kind]}", "bold")
        for finding in found[:MOST_OF_A_KIND]:
            say(f"- {finding.message}")
            say(f"  {finding.mend}")
            if finding.ids and finding.scope is not None:
                scope = f"scope {shorten(finding.scope, 40)}, " if len(plan.ranking.store.scopes) > 1 else ""
                more = ", …" if len(finding.ids) > MOST_IDS else ""
                say(f"  {scope}ids {', '.join(finding.ids[:MOST_IDS])}{more}", "dim")
        if len(found) > MOST_OF_A_KIND:
            say(f"… and {len(found) - MOST_OF_A_KIND:,} more; --json lists them all.", "dim")
        if kind == "duplicate" and merging:
            say(merging)
    return say_notices(plan.notices)
