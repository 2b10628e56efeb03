"""Every scorer, by its name."""

from collections.abc import Iterator, Mapping
from functools import cache

from whyforget.model.errors import InputError, choose_from
from whyforget.policy.scorer import Scorer
from whyforget.policy.scorers import adaptive, baselines, default, file_order, informative, peers
from whyforget.read.plugins import load_plugins

_BUILT_IN: dict[str, Scorer] = {
    kind.name: kind(kind.name, kind.summary)
    for kind in (
        *(default.Default, informative.Informative, adaptive.Adaptive, baselines.Recency),
        *(file_order.FileOrder, baselines.LeastRecent, baselines.LeastFrequent, baselines.Random),
        *(peers.GenerativeAgents, peers.MemoryBank, peers.CrewAI, peers.LangChain, peers.Redis),
        *(baselines.TimeToLive, file_order.ClaudeCode, file_order.OpenClaw),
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
