"""How often `ask` finds the memory behind a model-labelled complaint that shares no word with it."""

from importlib.resources import files
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from whyforget.recall.embedding import load_embedder
from whyforget.study import Study

_DEEDS = (
    "Dana asked for a summary of {}",
    "Dana is worried about {}",
    "Dana finished {} on Thursday",
    "Dana wants a reminder about {}",
    "Dana discussed {} with Omar",
    "Dana put off {} until next month",
    "Dana was pleased with {}",
    "Dana needs help planning {}",
    "Dana keeps notes on {} in a folder",
    "Dana spent the weekend on {}",
)
_MATTERS = (
    "the quarterly budget, the kitchen renovation, the team lunch, the tax return, the database migration, "
    "the neighbour's fence, the conference talk, the grocery order, the birthday party, the boiler repair, "
    "the pub quiz, the insurance claim, the hiring round, the photo album, the website redesign, "
    "the museum visit, the pasta recipe, the train booking, the customer survey, the attic clear-out, "
    "the chess tournament, the office move, the camping weekend, the electricity bill, the podcast episode, "
    "the gym membership, the sales forecast, the pottery class"
)


def notes_with(memories: list[str]) -> list[str]:
    """Among 280 invented notes of the same person."""
    return memories + [deed.format(matter) for deed, matter in product(_DEEDS, _MATTERS.split(", "))]


def complaints() -> pl.DataFrame:
    """One with no `memory` is about something never stored."""
    return pl.read_csv((files("benchmarks") / "ask_complaints.csv").read_bytes())


def ask_table(model: str, sets: tuple[str, ...] = ("tuning", "held out")) -> pl.DataFrame:
    """Counts for each set, by words alone and with the model."""
    rows = []
    for name in sets:
        cases = complaints().filter(set=name)
        with TemporaryDirectory() as folder:
            path = Path(folder) / "notes.jsonl"
            pl.DataFrame({"content": notes_with(cases["memory"].drop_nulls().to_list())}).write_ndjson(path)
            study = Study.open(path)
            load_embedder(model)  # so that words alone are never reported as hybrid
            for (_, complaint, memory), chosen in product(cases.rows(), (None, model)):
                answer = study.ask(complaint, model=chosen)
                texts = [each["content"] for each in answer.candidates]
                rows.append(
                    {
                        "set": name,
                        "search": "hybrid" if chosen else "words",
                        "stored": memory is not None,
                        "first": memory in texts[:1],
                        "top_five": memory in texts,
                        "sure": answer.match == "sure",
                    }
                )
    stored, first, sure = pl.col("stored"), pl.col("first"), pl.col("sure")
    return (
        pl.DataFrame(rows)
        .group_by("set", "search", maintain_order=True)
        .agg(
            pl.col("stored", "first", "top_five").sum(),
            sure_right=(sure & first).sum(),
            sure_wrong=(sure & stored & ~first).sum(),
            never_stored=(~stored).sum(),
            sure_of_those=(sure & ~stored).sum(),
        )
    )
