"""The command that compares two exports."""

from typing import Annotated

import typer

from whyforget.api.auditing import changes_between
from whyforget.api.loading import source_of
from whyforget.cli.options import AsJson, Shared, with_shared
from whyforget.cli.output import dated, print_json, print_table, say, say_notices
from whyforget.model.errors import InputError
from whyforget.model.times import parse_as_of
from whyforget.sources.source import Together

app = typer.Typer()


@app.command(epilog="Example: whyforget diff february.json april.json --history history.db")
@with_shared
def diff(
    shared: Shared,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The earlier export, or a snapshot: NAME@1.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The later export, or a snapshot: NAME@2.")],
    history: Annotated[str | None, typer.Option(metavar="FILE", help="mem0's history.db.")] = None,
    as_json: AsJson = False,
) -> None:
    """List what was added, changed and gone between two exports. No policy is simulated."""
    shared.policy_for(None)  # a mistyped option is refused, though no ranking is made
    parse_as_of(shared.as_of or "latest")
    if shared.more:
        mend = "Put each export's files in a folder of its own, and name a history with --history"
        raise InputError("--with", "it does not say which export the file belongs to", mend)
    mem0 = None if history is None else source_of(history)
    both = shared.source(old, new)
    assert isinstance(both, Together)
    found = changes_between(both.parts[0], both.parts[1], mem0, shared.scope)
    if as_json:
        lists = {"added": found.added, "changed": found.changed, "gone": found.gone}
        return print_json(
            lists | {"problems": found.notices, "old": dated(found.old.date), "new": dated(found.new.date)}
        )
    say(found.headline, "bold")
    say(found.detail)
    for title, rows in found.lists().items():
        say(f"\n{title}", "bold")
        print_table(rows)
    return say_notices(found.notices)
