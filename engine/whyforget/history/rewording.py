"""Whether a memory that has gone is still said by the same user's later memories."""

import polars as pl

from whyforget.claims.judge import Judge
from whyforget.claims.sentences import is_rule
from whyforget.claims.verdicts import Judged
from whyforget.history.exports import DELETED
from whyforget.model.errors import Progress
from whyforget.model.text import terms_of

MOST_CLAIMS = 1_000
MOST_USERS = 200
"""The judge is asked about no more, so that a vast loss is still listed at once."""
_READ_WHOLE = 200
"""Of a user with more memories than this, the judge reads those that share rare words with a claim."""
_RAREST, _HOLDERS, _NEAREST = 4, 50, 3
_IS_LIVE = ~DELETED & pl.all_horizontal(pl.col("retired_as", "superseded_by", "invalid_at").is_null())


def rules_first(memories: pl.DataFrame) -> pl.DataFrame:
    rules = pl.Series(map(is_rule, memories["content"]), dtype=pl.Boolean)
    return memories.with_columns(is_rule=rules).sort(~pl.col("is_rule"), maintain_order=True)


def with_verdicts(
    gone: pl.DataFrame, later: pl.DataFrame, judge: Judge, progress: Progress | None = None
) -> pl.DataFrame:
    """`gone`, most important first, with `verdict`, `evidence`, and whether the judge was left `unasked`."""
    later = later.filter(_IS_LIVE).select("scope", "content")
    later = later.join(gone, "scope", "semi", maintain_order="left")
    same = later.unique().with_columns(evidence="content")
    rows = gone.join(same, ["scope", "content"], "left", maintain_order="left").with_row_index("claim")
    is_open = pl.col("evidence").is_null() & pl.col("scope").is_in(later["scope"].unique().implode())
    asked = rows.filter(is_open).head(MOST_CLAIMS)
    first_users = asked["scope"].unique(maintain_order=True)[:MOST_USERS]
    asked = asked.filter(pl.col("scope").is_in(first_users.implode()))
    texts, users = _texts(asked, later), asked.partition_by("scope", as_dict=True)
    judged: dict[int, Judged] = {}
    for (scope,), claims in users.items():
        if progress:
            progress(len(judged) / asked.height, "Judging what has gone")
        within = progress if len(users) == 1 else None
        found = judge.judge(claims["content"].to_list(), texts.get(scope, ""), within)
        judged |= zip(claims["claim"], found, strict=True)
    answers = pl.DataFrame(
        [(claim, each.verdict, each.evidence) for claim, each in judged.items()],
        {"claim": rows.schema["claim"], "verdict": pl.String, "passage": pl.String},
        orient="row",
    )
    plain = pl.when(is_open).then(pl.lit("unsure")).when(pl.col("evidence").is_null()).then(pl.lit("lost"))
    return (
        rows.join(answers, "claim", "left", maintain_order="left")
        .with_columns(
            verdict=pl.coalesce("verdict", plain, pl.lit("kept")),
            evidence=pl.coalesce("passage", "evidence"),
            unasked=is_open & pl.col("verdict").is_null(),
        )
        .drop("claim", "passage")
    )


def _texts(claims: pl.DataFrame, later: pl.DataFrame) -> dict[str, str]:
    """What the judge reads of each user, a memory a line."""
    later = later.join(claims, "scope", "semi", maintain_order="left")
    is_many = pl.len().over("scope") > _READ_WHOLE
    few, many = later.filter(~is_many), later.filter(is_many)
    if many.height:
        few = pl.concat([few, many[_nearest(claims, many)]])
    return dict(few.group_by("scope").agg(pl.col("content").str.join("\n")).iter_rows())


def _nearest(claims: pl.DataFrame, later: pl.DataFrame) -> pl.Series:
    def terms(rows: pl.DataFrame) -> pl.DataFrame:
        found = terms_of(rows["content"]).drop_nulls().unique()
        return found.with_columns(scope=rows["scope"].gather(found["text"]))

    key, wanted = ["scope", "term"], terms(claims).rename({"text": "claim"})
    held = terms(later).join(wanted, key, "semi").sort("text")
    holders = held.group_by(key).agg(pl.col("text").tail(_HOLDERS), spread=pl.len())
    rare = wanted.join(holders, key).sort("spread", "term").group_by("claim").head(_RAREST)
    pairs = rare.select("claim", "text").explode("text").unique()
    shared = pairs.join(wanted, "claim").join(held, [*key, "text"], "semi").join(holders.drop("text"), key)
    scores = shared.group_by("claim", "text").agg(score=(1 / pl.col("spread").sqrt()).sum().round(6))
    return scores.sort("score", "text").group_by("claim").tail(_NEAREST)["text"].unique().sort()
