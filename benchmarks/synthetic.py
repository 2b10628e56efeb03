"""Invented stores and exams of any size, the same on every run."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import tomli_w

_TYPES = ["semantic", "preference", "episodic", "procedural", "decision", "status"]
_DEEDS = ["prefers", "asked about", "ordered", "returned", "is saving for", "once lost", "recommends"]
_THINGS = ["a tent", "green tea", "the night train", "a standing desk", "oat milk", "a cello", "trail shoes"]
_START = int(datetime(2025, 1, 1, tzinfo=UTC).timestamp())


def write_store(path: Path, memories: int, scopes: int, first: int = 0) -> None:
    """Native JSON Lines with every signal given. Memory n, from `first` on, is in scope n mod `scopes`."""
    draw = np.random.default_rng(first)
    number = pl.int_range(first, first + memories)

    def one_of(choices: list[str]) -> pl.Expr:
        return pl.lit(pl.Series(choices).gather(draw.integers(len(choices), size=memories)))

    def below(limit: int) -> pl.Expr:
        return pl.lit(pl.Series(draw.integers(limit, size=memories)))

    pl.select(
        id=pl.format("m{}", number),
        scope=pl.format("user-{}", number % scopes),
        content=pl.format(
            "The customer {} {}, and mentioned order {} at the time",
            one_of(_DEEDS),
            one_of(_THINGS),
            below(100_000),
        ),
        type=one_of(_TYPES),
        created_at=pl.from_epoch(_START + below(540 * 86_400)).dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        access_count=below(4),
        explicit=below(10) == 0,
        activity=below(10) == 0,
        authority=pl.when(below(20) == 0).then(0.3).otherwise(1.0),
        derived_from=pl.concat_list(pl.format("m{}", (number - scopes).clip(0))).list.head(
            (below(5) == 0).cast(pl.Int64)
        ),
    ).write_ndjson(path)


def write_mem0_dump(path: Path, store: Path) -> None:
    """The memories of a store from `write_store`, as mem0's `get_all` gives them."""
    written = pl.col("created_at").str.replace("Z", ".250000+00:00")
    results = pl.read_ndjson(store, infer_schema_length=None).select(
        "id",
        memory="content",
        hash=pl.col("content").hash().cast(pl.String),
        metadata=pl.struct("type", "access_count", "explicit"),
        created_at=written,
        updated_at=written,
        user_id="scope",
        role=pl.when(pl.col("authority") < 1).then(pl.lit("assistant")).otherwise(pl.lit("user")),
    )
    path.write_text(f'{{"results": {results.write_json()}}}', encoding="utf-8")


def write_exam(path: Path, memories: int, scopes: int, questions: int) -> None:
    """TOML. Each question needs one memory, drawn at random."""
    needed = np.random.default_rng(1).integers(memories, size=questions).tolist()
    asked = [
        {
            "id": f"q{at}",
            "scope": f"user-{n % scopes}",
            "text": "What was ordered?",
            "needs": [[f"m{n}"]],
            "critical": False,
        }
        for at, n in enumerate(needed)
    ]
    path.write_text(tomli_w.dumps({"question": asked}), encoding="utf-8")
