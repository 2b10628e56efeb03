"""The rules of other memory systems, each without the terms that need a query."""

import math

import polars as pl

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.model.tallies import Counted, tallied
from whyforget.model.text import count
from whyforget.policy.scorer import DECIMALS, IDLE_DAYS, LAST_ACCESS, Row, Scorer, TermLabel
from whyforget.policy.scorers import inputs
from whyforget.policy.scorers.baselines import LeastRecent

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
    """Generative Agents' retrieval score (Park et al., 2023), without its relevance term.

    code:  0.5 × recency + 2 × importance; recency = 0.99 ^ place by last access, stalest first
    paper: recency + importance; recency = 0.995 ^ idle hours

    Each input is min-max scaled over the scope's live memories, and is 0.5 if they all tie.
    Strength is the score over the sum of the weights.
    Source: `persona/cognitive_modules/retrieve.py` at 51072d4; the paper through secondary accounts.
    """

    name = "generative-agents"
    summary = "Generative Agents: importance and recency, both scaled for each user. Nothing fades."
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

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        recency = inputs.idle_label(row)
        if policy.options.variant == "code" and recency.origin != "absent":
            place = row["recency_steps"]
            label = f"place {place:,.0f} from the stalest" if place else "not live, so it has no place"
            recency = TermLabel(label, recency.origin, recency.label)
        return {
            "recency": recency,
            "importance": TermLabel("middling importance", "inferred", "none is given, so 0.5 is assumed")
            if row["importance"] is None
            else TermLabel(f"importance {row['importance']:g}, scaled among its user's memories"),
        }

    def word_decay(self, row: Row, policy: Policy) -> TermLabel:
        return TermLabel(f"÷ {sum(WEIGHTS[policy.options.variant]):g} to fit 0–1")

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


class MemoryBank(Scorer):
    """MemoryBank's chance of keeping a memory (Zhong et al., 2023), as an order: no lots are drawn.

    code:  exp(−t × S ÷ 5)
    paper: exp(−t ÷ S)

    t is the idle days, and S = 1 + uses.
    Source: `memory_bank/memory_retrieval/forget_memory.py` at cf61c41; the paper through secondary accounts.
    """

    name = "memorybank"
    summary = "MemoryBank: an exponential forgetting curve whose rate depends on use. Nothing fades."
    words_read = (*inputs.IDLE_WORDS, "access_count")

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        stability = 1 + pl.col("access_count")
        rate = stability / 5 if policy.options.variant == "code" else 1 / stability
        exponent = -IDLE_DAYS * rate
        return inputs.scored(state, {"retention": exponent.exp()}, exponent.round(DECIMALS))

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        uses = row["access_count"]
        known = "uses unknown" if row["access_count_origin"] == "absent" else count(uses, "use")
        return {"retention": inputs.idle_label(row, f"{known}, so S = {uses + 1:,}")}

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


class CrewAI(Scorer):
    """CrewAI's composite score, without its similarity term.

    strength = 0.3 × 0.5 ^ (days since creation ÷ 30) + 0.2 × importance

    Use never refreshes it. Source: `memory/types.py` in crewai 1.15.44.
    """

    name = "crewai"
    summary = "CrewAI: importance, plus recency that halves every 30 days from creation. Nothing fades."
    words_read = (*inputs.AGE_WORDS, "importance")
    usual_importance = 0.5

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        terms = {
            "recency": 0.3 * 0.5 ** (inputs.DAYS_STORED / 30),
            "importance": 0.2 * pl.col("importance").fill_null(self.usual_importance),
        }
        return inputs.scored(state, terms, inputs.then_lowest(pl.col("salience"), inputs.DAYS_STORED))

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        assumed = f"none is given, so CrewAI's default of {self.usual_importance} is assumed"
        return {
            "recency": inputs.age_label(row),
            "importance": TermLabel("default importance", "inferred", assumed)
            if row["importance"] is None
            else TermLabel(f"importance {row['importance']:g}"),
        }

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        message = "CrewAI's similarity term needs a query and is left out, so 0.5 is the top score."
        return [
            Notice("variant", message),
            *inputs.importance_notices(live, f"CrewAI's default, {self.usual_importance}, is assumed"),
            *inputs.lacking(live, inputs.CREATION.is_null(), "undated", "date", "recency adds nothing"),
        ]


class LangChain(LeastRecent):
    """LangChain's time weighting, without its relevance term.

    strength = (1 − decay rate) ^ idle hours

    Source: `retrievers/time_weighted_retriever.py` in langchain-classic 1.1.0.
    """

    name = "langchain"
    summary = "LangChain's time weighting: strength falls with each hour since last use. Nothing fades."

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        recency = (1 - policy.options.decay_rate) ** (IDLE_DAYS * 24)
        return inputs.scored(state, {"recency": recency}, LAST_ACCESS.dt.epoch("us"))

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        message = "LangChain's relevance term needs a query and is left out, so the order is that of lru."
        return [Notice("variant", message), *inputs.access_notices(live)]


_LOG_FRESHNESS = math.log2(0.6) - IDLE_DAYS / 7
_LOG_NOVELTY = math.log2(0.4) - inputs.DAYS_STORED / 30


class Redis(Scorer):
    """Redis agent-memory-server's budget, which keeps the top memories by recency alone.

    strength = 0.6 × 0.5 ^ (idle days ÷ 7) + 0.4 × 0.5 ^ (days since creation ÷ 30)

    Source: `utils/recency.py` and `long_term_memory.py` in agent-memory-server 0.15.0.
    """

    name = "redis"
    summary = "Redis agent-memory-server: a blend of time since last use and age. Nothing fades."
    words_read = (*inputs.IDLE_WORDS, "created_at")

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        # The logarithm of the sum, taken without forming terms that may underflow.
        gap = (_LOG_FRESHNESS - _LOG_NOVELTY).abs()
        log_sum = pl.max_horizontal(_LOG_FRESHNESS, _LOG_NOVELTY) + (1 + 0.5**gap).log(2).fill_null(0.0)
        terms = {"freshness": 2.0**_LOG_FRESHNESS, "novelty": 2.0**_LOG_NOVELTY}
        return inputs.scored(state, terms, inputs.then_lowest(log_sum, IDLE_DAYS))

    def word_terms(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        return {"freshness": inputs.idle_label(row), "novelty": inputs.age_label(row)}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        message = (
            "This is Redis agent-memory-server's budget rule, without its optional age and idle limits. "
            "Pins use up the cap here; there they do not."
        )
        only_used = inputs.CREATION.is_null() & pl.col("last_used_at").is_not_null()
        return [
            Notice("variant", message),
            *inputs.access_notices(live),
            *inputs.lacking(live, only_used, "no-creation", "creation date", "only the last use counts"),
        ]
