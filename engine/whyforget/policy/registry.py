"""Every scorer, by the name that `--policy` takes."""

from whyforget.model.errors import InputError, choose_from
from whyforget.policy.scorer import Scorer
from whyforget.policy.scorers import (
    crewai,
    default,
    file_order,
    generative_agents,
    informative,
    langchain,
    lfu,
    lru,
    memorybank,
    random,
    recency,
    redis,
    ttl,
)

SCORERS: dict[str, Scorer] = {
    scorer.name: scorer
    for scorer in (
        default.SCORER,
        informative.SCORER,
        recency.SCORER,
        file_order.SCORER,
        lru.SCORER,
        lfu.SCORER,
        random.SCORER,
        generative_agents.SCORER,
        memorybank.SCORER,
        crewai.SCORER,
        langchain.SCORER,
        redis.SCORER,
        ttl.SCORER,
    )
}


def scorer_named(name: str, place: str = "--policy") -> Scorer:
    if name not in SCORERS:
        raise InputError(place, f"there is no policy named {name!r}", choose_from(name, SCORERS))
    return SCORERS[name]
