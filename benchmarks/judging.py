"""How often the judge of claims agrees with people's labels and with model-labelled pairs."""

import time
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import polars as pl

from whyforget.claims.judge import Judge
from whyforget.model.errors import InputError

_SCHEMA: dict[str, Any] = {
    "document": pl.Int64,
    "system": pl.String,
    "summary": pl.String,
    "claims": pl.List(pl.String),
    "present": pl.List(pl.Boolean),
}


def held_out(file: str) -> pl.DataFrame:
    """PyrXSum's claims about the documents with odd numbers. The thresholds were chosen on the others."""
    try:
        rows = pl.read_ndjson(file, schema=_SCHEMA).drop_nulls().explode("claims", "present")
    except (OSError, pl.exceptions.PolarsError):
        rows = pl.DataFrame(schema=_SCHEMA)
    if (odd := rows.filter(pl.col("document") % 2 == 1)).is_empty():
        raise InputError(file, "it cannot be read as PyrXSum", f"Give JSON Lines with {', '.join(_SCHEMA)}")
    return odd


def against_people(judge: Judge, pairs: pl.DataFrame, most: int) -> dict[str, float | None]:
    """Each summary alone, on a seeded sample of `most` pairs."""
    sample = pairs.sample(min(most, len(pairs)), seed=0).sort("summary", maintain_order=True)
    summaries = sample.group_by("summary", maintain_order=True).agg("claims").iter_rows()
    return _agreement(
        sample, [each.verdict for text, claims in summaries for each in judge.judge(claims, text)]
    )


def in_one_text(judge: Judge, pairs: pl.DataFrame) -> tuple[dict[str, float | None], float]:
    """200 claims against one system's summaries joined, and the seconds of CPU that this takes."""
    sample = pairs.filter(pl.col("system") == pl.col("system").first()).head(200)
    text, start = "\n".join(sample["summary"].unique(maintain_order=True)), time.process_time()
    verdicts = [each.verdict for each in judge.judge(sample["claims"].to_list(), text)]
    return _agreement(sample, verdicts), time.process_time() - start


def _agreement(pairs: pl.DataFrame, verdicts: Sequence[str]) -> dict[str, float | None]:
    present, kept, lost = pl.col("present"), pl.col("verdict") == "kept", pl.col("verdict") == "lost"
    figures = pairs.with_columns(verdict=pl.Series(verdicts)).select(
        pairs=pl.len(),
        present=present.sum(),
        balanced_accuracy=(kept.filter(present).mean() + (~kept).filter(~present).mean()) / 2,
        kept=kept.sum(),
        kept_is_right=present.filter(kept).mean(),
        lost_is_right=(~present).filter(lost).mean(),
        unsure=(pl.col("verdict") == "unsure").mean(),
    )
    return figures.row(0, named=True)


def by_kind(judge: Judge) -> pl.DataFrame:
    """Eight kinds of falsification, faithful paraphrases, parts of a claim, and silence."""
    pairs = pl.read_csv((files("benchmarks") / "judge_pairs.csv").read_bytes())
    said = [judge.judge([claim], text)[0].verdict for claim, text in pairs["claim", "text"].iter_rows()]
    given = pl.col("given")
    return (
        pairs.with_columns(given=pl.Series(said))
        .group_by("kind", maintain_order=True)
        .agg(
            pairs=pl.len(),
            right=(given == pl.col("verdict")).sum(),
            unsure=(given == "unsure").sum(),
            kept=(given == "kept").sum(),
        )
    )
