"""How often the claim matcher agrees with model-labelled pairs."""

from importlib.resources import files

import polars as pl

from whyforget.claims.matching import match_claims


def judged_pairs() -> pl.DataFrame:
    """Each claim is matched beside all the others, as it would be in a store."""
    pairs = pl.read_csv((files("benchmarks") / "matcher_pairs.csv").read_bytes())
    claims = pairs["claim"].unique(maintain_order=True).to_list()
    judged = [
        match_claims(claims, text)[claims.index(claim)].survived
        for claim, text in pairs.select("claim", "text").iter_rows()
    ]
    return pairs.with_columns(judged=pl.Series(judged))


def agreement(pairs: pl.DataFrame) -> pl.DataFrame:
    """Precision and recall are those of the verdict "survived"."""
    label, judged = pl.col("survived"), pl.col("judged")
    found = (label & judged).sum()
    with_total = pl.concat([pairs, pairs.with_columns(kind=pl.lit("all"))])
    return with_total.group_by("kind", maintain_order=True).agg(
        pairs=pl.len(),
        survived=label.sum(),
        accuracy=(label == judged).mean(),
        precision=(found / judged.sum()).fill_nan(None),
        recall=(found / label.sum()).fill_nan(None),
    )
