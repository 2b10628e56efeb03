"""CrewAI's composite score, without its similarity term.

strength = 0.3 × 0.5 ^ (days since creation ÷ 30) + 0.2 × importance

Use never refreshes it. Source: `memory/types.py` in crewai 1.15.44.
"""

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.policy.scorer import Row, Scorer, Wording
from whyforget.policy.scorers import inputs

RECENCY_WEIGHT = 0.3
IMPORTANCE_WEIGHT = 0.2
HALF_LIFE_DAYS = 30
USUAL_IMPORTANCE = 0.5


class CrewAI(Scorer):
    words_read = (*inputs.AGE_WORDS, "importance")

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        terms = {
            "recency": RECENCY_WEIGHT * 0.5 ** (inputs.DAYS_STORED / HALF_LIFE_DAYS),
            "importance": IMPORTANCE_WEIGHT * pl.col("importance").fill_null(USUAL_IMPORTANCE),
        }
        return inputs.scored(state, terms, inputs.then_lowest(pl.col("salience"), inputs.DAYS_STORED))

    def word(self, row: Row, policy: Policy) -> dict[str, Wording]:
        assumed = f"none is given, so CrewAI's default of {USUAL_IMPORTANCE} is assumed"
        return {
            "recency": inputs.age_wording(row),
            "importance": Wording("default importance", "inferred", assumed)
            if row["importance"] is None
            else Wording(f"importance {row['importance']:g}"),
        }

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        return [
            Notice(
                "variant", "CrewAI's similarity term needs a query and is left out, so 0.5 is the top score."
            ),
            *inputs.importance_notices(live, f"CrewAI's default, {USUAL_IMPORTANCE}, is assumed"),
            *inputs.lacking(live, inputs.CREATION.is_null(), "undated", "date", "recency adds nothing"),
        ]


SCORER = CrewAI(
    "crewai", "CrewAI: importance, plus recency that halves every 30 days from creation. Nothing fades."
)
