"""An estimate of whether a text still says a claim. It compares words, and knows no synonyms."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from whyforget.model.text import fold, terms_of

ENOUGH = 0.6
ESTIMATE = "Which claims survived is an estimate, made by matching words. Read the matched sentences."

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_CLAUSE_END = re.compile(r"[,;:.!?]\s|\b(?:and|but|while|although|because)\b")
_NEGATION = re.compile(r"\b(?:no longer|not|no|never|cannot|without|neither|nor|none|\w+n't)\b")
_NUMBER = re.compile(r"(?:(?<!\w)-)?\d+(?:[.:]\d+)*")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
# "One" is left out: it is more often a pronoun than a count.
_NUMERALS = "two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(value) for value, word in enumerate(_NUMERALS.split(), 2)}
_NUMERAL = re.compile(rf"\b(?:{'|'.join(_DIGITS)})\b")


@dataclass(frozen=True)
class Match:
    claim: str
    survived: bool
    sentence: str | None
    """The sentence that says it or, for a lost claim, the nearest. None if none shares a word."""
    score: float
    """The weighted share of the claim's words in that sentence. A contradiction can score 1."""


@dataclass
class _Reading:
    words: set[str] = field(default_factory=set)
    denied: set[str] = field(default_factory=set)
    numbers: set[str] = field(default_factory=set)


def sentences_of(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


def match_claims(claims: Sequence[str], text: str) -> list[Match]:
    """One match for each claim, in order. A claim of n sentences is sought in n consecutive ones."""
    sentences = sentences_of(text)
    readings = _read([*claims, *sentences])
    wanted, said = readings[: len(claims)], readings[len(claims) :]
    spread = Counter(word for reading in wanted for word in reading.words)
    # A word that most claims share, such as the user's name, tells little about any of them.
    weights = {word: math.log(1 + len(claims) / holders) for word, holders in spread.items()}
    places: defaultdict[str, set[int]] = defaultdict(set)
    for at, reading in enumerate(said):
        for word in reading.words:
            places[word].add(at)

    matches = []
    for claim, reading in zip(claims, wanted, strict=True):
        if not reading.words:
            quoted = bool(claim.strip()) and claim.strip() in text
            matches.append(Match(claim, quoted, claim.strip() if quoted else None, float(quoted)))
            continue
        span = len(sentences_of(claim))
        best = Match(claim, False, None, 0.0)
        for start in sorted(set().union(*(places[word] for word in reading.words))):
            survived, score = _judge(reading, _together(said[start : start + span]), weights)
            if (survived, score) > (best.survived, best.score):
                best = Match(claim, survived, " ".join(sentences[start : start + span]), score)
            if survived and score == 1:
                break
        matches.append(best)
    return matches


def _judge(claim: _Reading, passage: _Reading, weights: Mapping[str, float]) -> tuple[bool, float]:
    shared = claim.words & passage.words
    score = math.fsum(weights[word] for word in shared) / math.fsum(weights[word] for word in claim.words)
    ours, theirs = claim.denied & shared, passage.denied & shared
    flipped = bool(ours or theirs) and ours.isdisjoint(theirs)
    return score >= ENOUGH and not flipped and claim.numbers <= passage.numbers, score


def _together(readings: Sequence[_Reading]) -> _Reading:
    if len(readings) == 1:
        return readings[0]
    whole = _Reading()
    for reading in readings:
        whole.words |= reading.words
        whole.denied |= reading.denied
        whole.numbers |= reading.numbers
    return whole


def _read(texts: Sequence[str]) -> list[_Reading]:
    """A word is denied when it follows a negation in its clause."""
    folded = pl.Series("text", texts, pl.String).to_frame().select(fold(pl.col("text"))).to_series()
    readings = []
    pieces: list[tuple[_Reading, bool, str]] = []
    for text in folded:
        plain = _NUMERAL.sub(lambda found: _DIGITS[found[0]], _THOUSANDS.sub("", text))
        reading = _Reading(numbers=set(_NUMBER.findall(plain)))
        readings.append(reading)
        for clause in (part for sentence in sentences_of(plain) for part in _CLAUSE_END.split(sentence)):
            pieces += [(reading, at > 0, piece) for at, piece in enumerate(_NEGATION.split(clause))]
    terms = terms_of(pl.Series([piece for _, _, piece in pieces], dtype=pl.String))
    for at, term in terms.drop_nulls().iter_rows():
        reading, denied, _ = pieces[at]
        reading.words.add(term)
        if denied:
            reading.denied.add(term)
    return readings
