"""The command that audits a store's own summaries."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from whyforget.api.compacting import Summaries
from whyforget.cli.options import AsJson, Shared, StoreName, with_shared
from whyforget.cli.output import MOST_ROWS, print_json, say, say_notices, say_setting
from whyforget.model.text import one_line, quote

MOST_TREES = 10
MOST_INDENTS = 8
# A rolling summary repeats all earlier lineage, so comparing every one grows with the square of the chain.
MOST_BRANCHES = 200_000

Without = Annotated[
    list[str] | None,
    typer.Option("--without", metavar="ID", help="What if this memory were gone? Repeatable."),
]

app = typer.Typer()


@app.command(epilog="Example: whyforget lineage support-fleet --scope farid")
@with_shared
def lineage(shared: Shared, store: StoreName, without: Without = None, as_json: AsJson = False) -> None:
    """Trace a store's summaries to their sources. What each no longer says is an estimate."""
    study = shared.study(store)
    found, notices = study.lineage(), study.plan().notices
    summaries = found.summaries
    sentence, lost = study.without_sources(without) if without else (found.sentence, None)
    if as_json:
        result = {"summaries": _compared(found), "cycles": found.cycles, "not_rederivable": lost}
        return print_json({**result, "method": found.caveat, "problems": notices})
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
    else:
        say("A summary lists the ids of its source memories in derived_from.")
    return say_notices(notices)


def _compared(found: Summaries) -> list[dict[str, Any]]:
    rows, branches = [], 0
    for summary in found.summaries:
        row = asdict(summary) | dict.fromkeys(("originals", "omitted", "missing"))
        if branches < MOST_BRANCHES:
            compared = found.trace(summary.scope, summary.id)
            branches += len(compared.tree)
            originals = [{"id": id, **asdict(match)} for id, match in compared.originals.items()]
            row |= {"originals": originals, "omitted": compared.omitted, "missing": compared.missing}
        rows.append(row)
    return rows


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
    _say_rest(len(branches) - MOST_ROWS, "sources")


def _say_rest(number: int, what: str) -> None:
    if number > 0:
        say(f"… and {number:,} more {what}; --json lists them.", "dim")
