"""Generative Agents' retrieval score (Park et al., 2023), without its relevance term.

code:  0.5 × recency + 2 × importance; recency = 0.99 ^ place by last access, stalest first
paper: recency + importance; recency = 0.995 ^ idle hours

Each input is min-max scaled over the scope's live memories, and is 0.5 if they all tie.
Strength is the score over the sum of the weights.
Source: `persona/cognitive_modules/retrieve.py` at 51072d4; the paper through secondary accounts.
"""

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.model.tallies import Counted, tallied
from whyforget.policy.scorer import LAST_ACCESS, Row, Scorer, Wording
from whyforget.policy.scorers import inputs

WEIGHTS = {"code": (0.5, 2.0), "paper": (1.0, 1.0)}
"""Of recency and importance."""
PER_PLACE = 0.99
PER_HOUR = 0.995

_LIVE = pl.col("retired").is_null()


def _scaled(value: pl.Expr) -> pl.Expr:
    rivals = pl.when(_LIVE).then(value)
    low, high = rivals.min().over("scope"), rivals.max().over("scope")
    spread = pl.when(high > low).then(((value - low) / (high - low)).clip(0, 1)).otherwise(0.5)
    return pl.when(value.is_not_null()).then(spread)


class GenerativeAgents(Scorer):
    traits = ("use-moves-others",)
    words_read = (*inputs.IDLE_WORDS, "recency_steps", "importance")

    def prepare(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        accessed = pl.when(_LIVE).then(LAST_ACCESS)
        if policy.options.variant == "code":
            steps, rate = accessed.rank("ordinal").over("scope"), PER_PLACE
        else:
            # Scaling cancels the time since the scope's last access, which could underflow every score.
            behind = accessed.max().over("scope") - LAST_ACCESS
            steps, rate = (behind.dt.total_microseconds() / 3.6e9).clip(lower_bound=0), PER_HOUR
        return state.with_columns(recency_steps=steps.cast(pl.Float64)).with_columns(
            scaled_recency=_scaled(rate ** pl.col("recency_steps")),
            scaled_importance=_scaled(pl.col("importance")).fill_null(0.5),
        )

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        recency, importance = WEIGHTS[policy.options.variant]
        terms = {
            "recency": recency * pl.col("scaled_recency"),
            "importance": importance * pl.col("scaled_importance"),
        }
        scored = inputs.scored(state, terms, inputs.then_lowest(pl.col("salience"), pl.col("recency_steps")))
        return scored.with_columns(strength=pl.col("salience") / (recency + importance))

    def word(self, row: Row, policy: Policy) -> dict[str, Wording]:
        recency = inputs.idle_wording(row)
        if policy.options.variant == "code" and recency.origin != "absent":
            place = row["recency_steps"]
            label = f"place {place:,.0f} from the stalest" if place else "not live, so it has no place"
            recency = Wording(label, evidence=recency.label)
        return {
            "recency": recency,
            "importance": Wording("middling importance", "inferred", "none is given, so 0.5 is assumed")
            if row["importance"] is None
            else Wording(f"importance {row['importance']:g}, scaled among its user's memories"),
            "decay": Wording(f"÷ {sum(WEIGHTS[policy.options.variant]):g} to fit 0–1"),
        }

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        used = {
            "code": "This follows Generative Agents' code, which gives the stalest memory the highest "
            "recency. Its paper favours the freshest: set options.variant to paper.",
            "paper": "This follows the Generative Agents paper: equal weights, and 0.995 for each idle hour. "
            "Its code favours the stalest memory instead.",
        }[policy.options.variant]
        rest = "A forecast holds today's scaling, so it is only a guide."
        unseen = live.filter((pl.col("type") == "chat") | pl.col("content").str.contains("idle")).height
        differs = tallied(
            "differs",
            "Generative Agents never retrieves chats or nodes that say idle; here ",
            Counted(unseen),
            " are ranked. It also ignores a node's expiration, which here retires it.",
        )
        return [
            *([differs] if unseen or live["expires_at"].is_not_null().any() else []),
            Notice("variant", f"{used} Relevance needs a query and is left out. {rest}"),
            *inputs.importance_notices(live, "the middle of the scale, 0.5, is assumed"),
            *inputs.access_notices(live, "recency adds nothing"),
        ]


SCORER = GenerativeAgents(
    "generative-agents",
    "Generative Agents: importance and recency, both scaled for each user. Nothing fades.",
)
