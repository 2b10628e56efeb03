"""What a question brings back."""

from whyforget.api.memo import for_every_policy
from whyforget.api.setting import Setting
from whyforget.recall.search import Searcher


class Recalling(Setting):
    @for_every_policy
    def searcher(self) -> Searcher:
        """The index of one scope's words."""
        return Searcher(self.ranking)
