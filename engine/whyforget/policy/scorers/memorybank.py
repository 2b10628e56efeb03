"""MemoryBank's chance of keeping a memory (Zhong et al., 2023), as an order: no lots are drawn.

code:  exp(−t × S ÷ 5)
paper: exp(−t ÷ S)

t is the idle days, and S = 1 + uses.
Source: `memory_bank/memory_retrieval/forget_memory.py` at cf61c41; the paper through secondary accounts.
"""

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.model.text import count
from whyforget.policy.scorer import (
    DECIMALS,
    IDLE_DAYS,
    Row,
    Scorer,
    Wording,
)
from whyforget.policy.scorers import inputs


class MemoryBank(Scorer):
    words_read = (*inputs.IDLE_WORDS, "access_count")

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        stability = 1 + pl.col("access_count")
        rate = stability / 5 if policy.options.variant == "code" else 1 / stability
        exponent = -IDLE_DAYS * rate
        return inputs.scored(state, {"retention": exponent.exp()}, exponent.round(DECIMALS))

    def word(self, row: Row, policy: Policy) -> dict[str, Wording]:
        idle, uses = inputs.idle_wording(row), row["access_count"]
        if idle.origin == "absent":
            return {"retention": idle}
        known = "uses unknown" if row["access_count_origin"] == "absent" else count(uses, "use")
        return {"retention": Wording(idle.label, evidence=f"{known}, so S = {uses + 1:,}")}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        used = {
            "code": "This follows MemoryBank's code, in which a memory that is used more decays faster. "
            "In its paper it decays more slowly: set options.variant to paper.",
            "paper": "This follows the MemoryBank paper, in which use slows decay. "
            "In its code use speeds it.",
        }[policy.options.variant]
        return [
            Notice("variant", f"{used} MemoryBank deletes by lot; here the likeliest to survive are kept."),
            *inputs.use_notices(live, "such a memory decays as if unused"),
            *inputs.access_notices(live),
        ]


SCORER = MemoryBank(
    "memorybank", "MemoryBank: an exponential forgetting curve whose rate depends on use. Nothing fades."
)
