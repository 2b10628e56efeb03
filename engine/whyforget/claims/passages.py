"""Finds, by its words, where a text speaks of a claim and whether it says it all but verbatim."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.claims.sentences import sentences_of
from whyforget.model.text import terms_of

Verdict = Literal["kept", "partly", "altered", "lost", "unsure"]

SPOKEN_OF = 0.3
"""The share of a claim's words from which a passage speaks of it."""

_NUMERALS = "two three four five six seven eight nine ten eleven twelve"  # "one" is more often a pronoun
_SAME = {
    **{word: str(value) for value, word in enumerate(_NUMERALS.split(), 2)},
    **dict.fromkeys(("i", "me", "my", "i'm"), "user"),
    **dict.fromkeys(("a", "an", "the", "is", "are", "am", "do", "does", "please", "also", "that"), ""),
    **dict.fromkeys(("don't", "doesn't", "isn't", "aren't"), "not"),
    "has": "have",
}
_WORD = re.compile(
    r"(?<![\w-])-?\d+(?:[.:,]\d+)*|[\u3040-\u9fff]|[^\W_]+(?:['./][^\W_]+)*[+#]*|[$€£¥%<>≤≥=?]"
)
_TURNING = re.compile(
    r"not|no|never|cannot|\w+n't|neither|nor|none|nobody|without|if|unless|until|except|whether|only|may|might"
    r"|maybe|perhap|formerly|previously|once|used|stop(?:ped)?|avoid|false|wrong|untrue|deni\w+|claim(?:ed)?"
    r"|revoked|lifted|cancell?ed|obsolete|outdated|superseded|withdrawn|anymore|but|\?|[不没未别无]"
)
"""Beside a claim's own words, each of these can undo it."""
_NO_TOPIC = ("not", "no", "never", "don", "alway", "must", "pleas", "user", "also", "all", "ani")


@dataclass(frozen=True)
class Passage:
    text: str | None
    """None if no sentence shares a word with the claim."""
    is_verbatim: bool
    share: float
    """The weighted share of the claim's words that it has."""


class Passages:
    def __init__(self, claims: Sequence[str], text: str) -> None:
        self.claims, self.text, self.sentences = claims, text, sentences_of(text)
        self.terms = _terms(claims)
        self.said = _terms(self.sentences)
        places = defaultdict(list)
        for at, terms in enumerate(self.said):
            for term in terms:
                places[term].append(at)
        self._places = {term: np.array(found) for term, found in places.items()}
        self._holders = Counter(term for terms in self.terms for term in terms)

    def shares(self, claim: int) -> NDArray[np.float64]:
        """For each sentence. A word that many claims have, or a claim's subject, tells little."""
        weights = {term: math.log(1 + len(self.claims) / self._holders[term]) for term in self.terms[claim]}
        if len(weights) > 1 and self.claims[claim][:1].isupper():
            weights[self.terms[claim][0]] /= 2
        shares = np.zeros(len(self.sentences))
        for term in weights.keys() & self._places.keys():
            shares[self._places[term]] += weights[term]
        return (shares / (sum(weights.values()) or 1)).round(9)

    def nearest(self, claim: int) -> Passage:
        """A claim of several sentences is verbatim when each of them is, wherever it stands."""
        text = self.claims[claim].strip()
        if text in self._lines:
            return Passage(text, True, 1.0)
        shares, parts = self.shares(claim), sentences_of(text)
        best = np.flatnonzero(shares)
        best = best[np.argsort(-shares[best], kind="stable")[: 20 * len(parts)]]
        found = [next(self._saying(part, best), None) for part in parts]
        if found and all(found):
            return Passage(" ".join(dict.fromkeys(filter(None, found))), True, 1.0)
        best = best[: len(parts)]
        passage = " ".join(self.sentences[at] for at in sorted(best))
        return Passage(passage or None, False, min(1.0, float(shares[best].sum())))

    @cached_property
    def _lines(self) -> set[str]:
        return {*self.sentences, *map(str.strip, self.text.splitlines())} - {""}

    def _saying(self, part: str, places: NDArray[np.intp]) -> Iterator[str]:
        if part in self._lines:
            yield part
        wanted = " ".join(_words(part))
        for sentence in (self.sentences[at] for at in places if wanted):
            before, found, after = f" {' '.join(_words(sentence))} ".partition(f" {wanted} ")
            if found and not any(map(_TURNING.fullmatch, f"{before} {after}".split())):
                yield sentence


def _words(text: str) -> list[str]:
    """In order, and with the small words that say who does what to whom, and when."""
    found = _WORD.findall(unicodedata.normalize("NFKC", text).lower().replace("’", "'"))
    words = (re.sub(r"'s$|(?<=\d),(?=\d{3}\b)", "", word) for word in found)
    return [re.sub(r"(?<=[a-z]{3})s$", "", same) for word in words if (same := _SAME.get(word, word))]


def _terms(texts: Sequence[str]) -> list[list[str]]:
    """Cut to six letters, so that "allergy" finds "allergic" and "prefer" finds "preference"."""
    term = pl.col("term")
    found = terms_of(pl.Series(texts, dtype=pl.String)).filter(~term.is_in(_NO_TOPIC))
    terms: list[list[str]] = [[] for _ in texts]
    for at, each in found.with_columns(term.str.head(6)).unique(maintain_order=True).iter_rows():
        terms[at].append(each)
    return terms
