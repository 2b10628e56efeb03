"""`drift --summariser`: both loops through the user's own program."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from whyforget.api.study import Study
from whyforget.cli.output import print_json, print_table, progress_bar, say
from whyforget.formats.saving import write_file


def run_summariser(
    study: Study,
    command: str,
    *,
    rounds: int,
    timeout: float,
    output: str | Path | None,
    as_json: bool,
    sources: Iterable[str | Path] = (),
) -> None:
    """`sources` are the files that were read, which `output` must not replace."""
    with progress_bar() as progress:
        run = study.summariser_drift(command, rounds=rounds, timeout=timeout, progress=progress)
    # Printed first, so that a slow run is not lost to a file that cannot be written.
    if as_json:
        print_json(run.model_dump())
    else:
        say(run.sentence, "bold")
        say(run.caveat, "yellow")
        held = {name.lower(): loop.claims for name, loop in run.loops.items()}
        print_table(pl.DataFrame(held).with_row_index("round"))
        say(run.idempotence)
        for name, loop in run.loops.items():
            last = loop.rounds[-1]
            say(f"\n{name}, round {run.last_round}", "bold")
            print_table(run.claim_table(last))
            if last.failing:
                say(f"Exam questions that fail: {', '.join(last.failing)}")
    if output is not None:
        write_file(output, f"{run.model_dump_json()}\n".encode(), sources)
        if not as_json:
            say(f"Wrote {output}. Open it on the Compaction page, under Summariser.")
