"""The drift command."""

from typing import Annotated

import polars as pl
import typer

from whyforget.cli.options import AsJson, Shared, StoreName, with_shared
from whyforget.cli.output import print_json, print_table, say
from whyforget.compaction import loops

app = typer.Typer()


@app.command(epilog="Example: whyforget drift priya --keep 0.7 --drop head")
@with_shared
def drift(
    shared: Shared,
    store: StoreName,
    keep: Annotated[float, typer.Option(help="The share of claims that a round keeps.")] = 0.7,
    rounds: Annotated[int, typer.Option(help="How many times to compact.")] = 4,
    drop: Annotated[str, typer.Option(help=f"Which claims go: {', '.join(loops.DROP_RULES)}.")] = "tail",
    as_json: AsJson = False,
) -> None:
    """Compare naive compaction, a summary of a summary, with re-deriving from the originals."""
    result = loops.drift(shared.plan(store).ranking, keep=keep, rounds=rounds, drop=drop)
    both = {"naive": result.naive, "rederived": result.rederived}
    if as_json:
        keys = ("claims", "survivors", "idempotent")
        return print_json({name: {key: getattr(loop, key) for key in keys} for name, loop in both.items()})
    say(result.sentence, "bold")
    held = {"naive": result.naive.claims, "re-derived": result.rederived.claims}
    return print_table(pl.DataFrame(held).with_row_index("round"))
