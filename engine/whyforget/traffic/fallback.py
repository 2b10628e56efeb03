"""Which of a log's searches would have looked among the hidden memories, judged by our own search."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.model.errors import Notice
from whyforget.model.text import count
from whyforget.model.words import terms_of
from whyforget.recall.lexical import K1, B
from whyforget.traffic.traffic import Traffic

Whole = NDArray[np.int64]
_ALWAYS = np.iinfo(np.int64).min
_HAS_WORDS = pl.col("question").str.strip_chars().fill_null("") != ""


class Fallback:
    """A search looks unless one of its strong matches is visible."""

    def __init__(self, traffic: Traffic, weak_below: float) -> None:
        self._search = traffic.hits["search"].to_numpy()
        self._nights = traffic.hits["night"].to_physical().to_numpy()
        self._created = traffic.store.records["created_at"].to_physical().fill_null(_ALWAYS).to_numpy()
        self._has_words = traffic.searches.select(_HAS_WORDS).to_series().to_numpy()
        self._strong: list[Whole] = [np.empty(0, np.int64)] * traffic.searches.height
        memories = traffic.store.records.select("scope", "content", at=self._created).with_row_index("row")
        by_user = memories.sort("at").partition_by("scope", as_dict=True)
        for user, searches in traffic.searches.filter(_HAS_WORDS).group_by("scope"):
            rows = by_user[user]["row"].cast(pl.Int64).to_numpy()
            for search, relevance in zip(
                searches["search"], _relevance(by_user[user], searches), strict=True
            ):
                self._strong[search] = rows[np.flatnonzero(relevance >= weak_below)]

    def strong(self, span: slice = slice(None)) -> Whole:
        """The store's rows that match any search of these hits strongly, ascending."""
        return np.unique(np.concatenate([self._strong[search] for search in np.unique(self._search[span])]))

    def looks(self, span: slice, live: pl.DataFrame, within_cap: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each run and each of a day's hits. `within_cap` has a column for each of `strong(span)`."""
        rows = self.strong(span)
        # The pass ranks neither a newer memory, which is visible, nor a retired one, which is not.
        is_there = np.isin(rows, live["row"].to_numpy()) | (self._created[rows] >= self._nights[span.start])
        visible = within_cap & is_there
        searches, of_hit = np.unique(self._search[span], return_inverse=True)
        found = [visible[:, np.searchsorted(rows, self._strong[search])].any(axis=1) for search in searches]
        looks: NDArray[np.bool_] = (~np.column_stack(found) & self._has_words[searches])[:, of_hit]
        return looks


def _relevance(memories: pl.DataFrame, searches: pl.DataFrame) -> Iterator[NDArray[np.float64]]:
    """For each search, what a `LexicalIndex` of the memories created by then gives. They are oldest first."""
    terms = terms_of(memories["content"])
    lengths = np.bincount(terms["text"].to_numpy(), minlength=memories.height)
    asked = terms_of(searches["question"]).unique().join(terms, "term", "semi").sort("text", "term")
    held = terms.join(asked, "term", "semi").group_by("term", "text").len().sort("text")
    postings = {
        term: (np.array(texts), np.array(times))
        for term, texts, times in held.group_by("term").agg("text", "len").iter_rows()
    }
    terms_asked = dict(asked.group_by("text").agg("term").iter_rows())
    sizes = np.searchsorted(memories["at"].to_numpy(), searches["at"].to_physical().to_numpy(), side="right")
    for number, size in enumerate(sizes):
        scores, most = np.zeros(size), 0.0
        usual_length = lengths[:size].sum() / max(size, 1)
        for term in terms_asked.get(number, ()):
            if holders := int(np.searchsorted(postings[term][0], size)):
                texts, times = (column[:holders] for column in postings[term])
                rarity = np.log(1 + (size - holders + 0.5) / (holders + 0.5))
                scores[texts] += rarity * times / (times + K1 * (1 - B + B * lengths[texts] / usual_length))
                most += rarity
        yield scores / (most or 1)


def fallback_notices(traffic: Traffic) -> tuple[Notice, ...]:
    if not (wordless := traffic.searches.filter(~_HAS_WORDS).height):
        return ()
    searches = count(wordless, "search", "searches")
    message = f"The log has no question for {searches}. A search without one cannot fall back."
    return (Notice("fallback-without-questions", message),)
