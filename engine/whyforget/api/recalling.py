"""What a question brings back."""

from dataclasses import dataclass
from typing import cast

import polars as pl

from whyforget.api.memo import for_every_policy
from whyforget.api.setting import Setting
from whyforget.exam.recalled import recall_exam, recalled_sentence
from whyforget.model.errors import InputError
from whyforget.model.progress import Progress
from whyforget.recall.misses import Recall, open_recall
from whyforget.recall.search import Cue, Searcher, fetch, slice_width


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


class Recalling(Setting):
    @for_every_policy
    def searcher(self) -> Searcher:
        """The index of one scope's words."""
        return Searcher(self.ranking)

    def recall(self, question: str, search: Search = BY_WORDS, progress: Progress | None = None) -> Recall:
        """What reaches the prompt, and why each relevant memory that does not was missed."""
        cue, model = search.cue, search.model
        key = "hybrid searcher", self.state_key, model
        hybrid = model and self.memo(key, lambda: Searcher(self.ranking, model=model, progress=progress))
        searcher, settings = hybrid or self.searcher(), self.policy.recall
        return open_recall(searcher, self.plan(), question, settings, cue, archive=search.archive)

    def recall_exam(
        self, search: Search = BY_WORDS, progress: Progress | None = None
    ) -> tuple[str, pl.DataFrame]:
        """The exam judged on what reaches the prompt: a sentence, and a row a question."""
        cue = search.cue
        asked = self.memo(
            ("recalled", self.key, search),
            lambda: recall_exam(
                self.graded(), archive=search.archive, cue=cue, model=search.model, progress=progress
            ),
        )
        return recalled_sentence(asked, slice_width(self.policy.recall, cue)), cast(pl.DataFrame, asked)

    def fetch(self, id: str) -> pl.DataFrame:
        """One memory by id, whatever its status."""
        return fetch(self.plan(), id)

    @staticmethod
    def usual_model() -> str:
        """The embedding model to search by meaning with, if the user names none."""
        from whyforget.recall.hybrid import DEFAULT_MODEL

        return DEFAULT_MODEL

    @staticmethod
    def can_search_by_meaning() -> bool:
        """The `hybrid` extra is installed."""
        from whyforget.recall.embedding import is_available

        return is_available()
