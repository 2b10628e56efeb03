"""Every scorer, by its name."""

from collections.abc import Iterator, Mapping
from functools import cache

from whyforget.model.errors import InputError, choose_from
from whyforget.model.plugins import load_plugins
from whyforget.policy.scorer import Scorer
from whyforget.policy.scorers import adaptive, baselines, default, file_order, informative, peers
from whyforget.policy.scorers import baselines as ttl

_BUILT_IN: dict[str, Scorer] = {
    scorer.name: scorer
    for scorer in (
        *(default.SCORER, informative.SCORER, adaptive.SCORER, baselines.RECENCY, file_order.FILE_ORDER),
        *(baselines.LRU, baselines.LFU, baselines.RANDOM),
        *(peers.GENERATIVE_AGENTS, peers.MEMORYBANK, peers.CREWAI, peers.LANGCHAIN, peers.REDIS),
        *(ttl.SCORER, file_order.CLAUDE_CODE, file_order.OPENCLAW),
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
