"""What every kind of source provides."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from whyforget.analysis.exports import Export, exports_from
from whyforget.formats.combine import as_one
from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.model.progress import Progress
from whyforget.model.store import Store


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    is_bundled: ClassVar[bool] = False
    """It is a sample, and holds nobody's real data."""
    notices: tuple[Notice, ...] = ()
    """What else its name could have meant."""

    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """As a command line would give it."""

    @abstractmethod
    def read(self, progress: Progress | None = None) -> Store:
        """Exactly as the source gives it: nothing is inferred, and nothing is written."""

    def version(self) -> Hashable:
        """Equal for two sources only if one reading serves both."""
        return self.names()

    def exports(self) -> list[Export]:
        """The store as it was on each known date, oldest first. Never empty."""
        return exports_from([self.read()])

    def taken_at(self) -> datetime | None:
        """When the store was as `read` gives it, if the source knows."""
        return None

    def policy(self) -> Policy | None:
        """The policy that is saved with the store."""
        return None


@dataclass(frozen=True)
class Together(Source):
    """Several sources that load as one store."""

    parts: tuple[Source, ...]

    def names(self) -> tuple[str, ...]:
        return tuple(name for part in self.parts for name in part.names())

    def read(self, progress: Progress | None = None) -> Store:
        return as_one([part.read(progress) for part in self.parts])

    def version(self) -> Hashable:
        return tuple(part.version() for part in self.parts)

    def exports(self) -> list[Export]:
        return exports_from([part.read() for part in self.parts])


@dataclass(frozen=True)
class Loaded(Source):
    """A store that a program has already read or made."""

    store: Store

    def names(self) -> tuple[str, ...]:
        return (self.store.name,)

    def read(self, progress: Progress | None = None) -> Store:
        return self.store
