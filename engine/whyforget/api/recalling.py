"""What a question brings back."""

from dataclasses import dataclass

from whyforget.model.errors import InputError
from whyforget.recall.search import Cue


@dataclass(frozen=True)
class Search:
    """How to search, beyond the policy's recall settings."""

    topics: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    """Metadata that must match, each as KEY=VALUE."""
    archive: bool = False
    """Every status, by relevance alone."""
    model: str | None = None
    """An embedding model's name or folder, to search by meaning too."""

    @property
    def cue(self) -> Cue:
        for pair in self.where:
            if "=" not in pair:
                raise InputError(f"`where` {pair}", "this is not KEY=VALUE", "Write it as speaker=Ana")
        return Cue(self.topics, dict(pair.split("=", 1) for pair in self.where))


BY_WORDS = Search()
