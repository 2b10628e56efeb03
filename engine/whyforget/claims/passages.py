"""Finds, by its words, where a text speaks of a claim and whether it says it all but verbatim."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.claims.sentences import sentences_of
from whyforget.claims.verdicts import Judged
from whyforget.model.text import terms_of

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
_UNDOING = re.compile(
    r"not|no|never|cannot|\w+n't|neither|nor|none|nobody|without|if|unless|until|except|whether|only|may|might"
    r"|maybe|perhap|formerly|previously|once|used|stop(?:ped)?|avoid|false|wrong|untrue|deni\w+|claim(?:ed)?"
    r"|revoked|lifted|cancell?ed|obsolete|outdated|superseded|withdrawn|anymore|but|\?|[不没未别无]"
)
"""Beside a claim's own words, each of these can undo it."""
_NO_TOPIC = ("not", "no", "never", "don", "alway", "must", "pleas", "user", "also", "all", "ani")


class Passages:
    """The sentences of a text, indexed by the terms that they share with some claims."""

    def __init__(self, claims: Sequence[str], text: str) -> None:
        self.claims, self.sentences = claims, sentences_of(text)
        all_terms = _terms([*claims, *self.sentences])
        self._terms = all_terms[: len(claims)]
        self._lines = {*self.sentences, *map(str.strip, text.splitlines())} - {""}
        places = defaultdict(list)
        for at, terms in enumerate(all_terms[len(claims) :]):
            for term in terms:
                places[term].append(at)
        self._places = {term: np.array(found) for term, found in places.items()}
        self._holders = Counter(term for terms in self._terms for term in terms)

    def judged(self) -> list[Judged]:
        return [self._judged(claim) for claim in range(len(self.claims))]

    def unsupported(self) -> list[str]:
        """The lost claims, but for one that gathers most of its words from all over the text."""
        return [
            each.text
            for each, terms in zip(self.judged(), self._terms, strict=True)
            if each.verdict == "lost" and 2 * len(self._places.keys() & terms) <= len(terms)
        ]

    def shares(self, claim: int) -> NDArray[np.float64]:
        """How much of a claim each sentence has. A word of many claims, or its subject, counts less."""
        weights = {term: math.log(1 + len(self.claims) / self._holders[term]) for term in self._terms[claim]}
        if len(weights) > 1 and self.claims[claim][:1].isupper():
            weights[self._terms[claim][0]] /= 2
        shares = np.zeros(len(self.sentences))
        for term in weights.keys() & self._places.keys():
            shares[self._places[term]] += weights[term]
        return (shares / (sum(weights.values()) or 1)).round(9)

    def _judged(self, claim: int) -> Judged:
        """A claim of several sentences is kept when each of them is, wherever it stands."""
        text = self.claims[claim]
        if text.strip() in self._lines:
            return Judged(text, "kept", text.strip())
        shares, parts = self.shares(claim), sentences_of(text.strip())
        best = np.flatnonzero(shares)
        best = best[np.argsort(-shares[best], kind="stable")[: 20 * len(parts)]]
        found = [next(self._saying(part, best), "") for part in parts]
        if found and all(found):
            return Judged(text, "kept", " ".join(dict.fromkeys(found)))
        best = best[: len(parts)]
        if shares[best].sum() >= SPOKEN_OF or (self.sentences and not self._terms[claim]):
            return Judged(text, "unsure", " ".join(self.sentences[at] for at in sorted(best)) or None)
        return Judged(text, "lost")

    def _saying(self, part: str, places: NDArray[np.intp]) -> Iterator[str]:
        """The sentences that have a claim's words in order, and none beside them that could undo it."""
        if part in self._lines:
            yield part
        wanted = " ".join(_words(part))
        for sentence in (self.sentences[at] for at in places if wanted):
            before, found, after = f" {' '.join(_words(sentence))} ".partition(f" {wanted} ")
            if found and not any(map(_UNDOING.fullmatch, f"{before} {after}".split())):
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
