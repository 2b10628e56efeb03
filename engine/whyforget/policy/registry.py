"""Every scorer, by its name."""

from collections.abc import Iterator, Mapping
from functools import cache

from whyforget.model.errors import InputError, choose_from
from whyforget.model.plugins import load_plugins
from whyforget.policy.scorer import Scorer
from whyforget.policy.scorers import (
    adaptive,
    claude_code,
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

_BUILT_IN: dict[str, Scorer] = {
    module.SCORER.name: module.SCORER
    for module in (
        *(default, informative, adaptive, recency, file_order, lru, lfu, random),
        *(generative_agents, memorybank, crewai, langchain, redis, ttl, claude_code),
    )
}


@cache
def _installed() -> dict[str, Scorer]:
    return _BUILT_IN | load_plugins("whyforget.policies", Scorer, _BUILT_IN)


class _Scorers(Mapping[str, Scorer]):
    """Plug-ins load when first needed, so a broken one does not stop the built-in policies."""

    def __getitem__(self, name: str) -> Scorer:
        return _BUILT_IN.get(name) or _installed()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_installed())

    def __len__(self) -> int:
        return len(_installed())


SCORERS = _Scorers()


def scorer_named(name: str, place: str = "`policy`") -> Scorer:
    if name not in SCORERS:
        raise InputError(place, f"there is no policy named {name!r}", choose_from(name, SCORERS))
    return SCORERS[name]
