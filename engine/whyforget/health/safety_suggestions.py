"""Memories at risk that have no safety word, but that a model finds close in meaning to a safety fact."""

from collections.abc import Iterator

import polars as pl

from whyforget.health.finding import Finding
from whyforget.model.safety import is_safety_fact
from whyforget.model.text import quote
from whyforget.policy.plan import Plan
from whyforget.recall.embedding import load_embedder
from whyforget.recall.vectors import vectors_of

MOST_SUGGESTED = 20
_CLOSE = 0.4
"""On a scale from the model's unrelated sentences (0) to the same sentence (1)."""
_EXAMPLES = (
    "Has a severe allergic reaction to a food or a sting",
    "Throat swells up and gets a rash after eating it",
    "Takes a prescribed drug every day",
    "Needs injections or tablets for an illness",
    "Has a serious chronic medical condition",
    "Has a heart condition or high blood pressure",
    "Has seizures or faints",
    "Must avoid certain foods, which make them sick",
    "Never eats meat or pork",
)
_MEND = "If it is one, pin it, or protect it in the policy."


def suggested_safety_facts(plan: Plan, model: str) -> Iterator[Finding]:
    """The closest first."""
    embedder = load_embedder(model)
    lost = plan.memories.filter(pl.col("status").is_in(["evicted", "faded"])).filter(~is_safety_fact())
    cosines = vectors_of(lost["content"].to_list(), embedder) @ embedder.embed(_EXAMPLES).T
    likeness = (cosines.max(axis=1) - embedder.baseline) / (1 - embedder.baseline)
    close = (
        lost.with_columns(likeness=pl.Series(likeness))
        .filter(pl.col("likeness") >= _CLOSE)
        .sort("likeness", descending=True, maintain_order=True)
        .head(MOST_SUGGESTED)
    )
    for row, scope, id, content, status in close["row", "scope", "id", "content", "status"].iter_rows():
        message = f"The model suggests that {quote(content)}, which is {status}, is possibly a safety fact."
        yield Finding("safety-suggestion", (id,), message, _MEND, scope, (row,), sure=False)
