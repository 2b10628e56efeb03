"""Writing a store as native records."""

from typing import Annotated

import typer

from whyforget.cli.options import Shared, StoreName, with_shared
from whyforget.cli.output import say, say_notices
from whyforget.formats.saving import write_file
from whyforget.model.text import count

app = typer.Typer()


@app.command(epilog="Example: whyforget convert export.json -o memories.jsonl")
@with_shared
def convert(
    store: StoreName,
    output: Annotated[str, typer.Option("--output", "-o", metavar="OUT.jsonl", help="The file to write.")],
    shared: Shared,
) -> None:
    """Write a store as native records, in JSON Lines."""
    shared.check_output(output, store)
    study = shared.study(store)
    loaded = study.store
    write_file(output, study.native_records(), shared.files_read(store))
    written = len(loaded) if shared.scope is None else loaded.scopes[shared.scope]
    say(f"Wrote {count(written, 'memory', 'memories')} to {output}.")
    say_notices(loaded.notices)
    if loaded.exam is not None:
        say("Note: Records do not carry the store's own exam. Give one with --exam.", "yellow")
    if loaded.default_as_of != "latest":
        say(f"Note: Records do not carry the as-of date. Add --as-of {loaded.default_as_of}.", "yellow")
    if not loaded.events.is_empty():
        say("Note: Dated uses became access_count and last_used_at, so they count on every date.", "yellow")
