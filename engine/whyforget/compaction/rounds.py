"""Claims followed through real compactions of a transcript, or real rewrites of a memory file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import Any

import polars as pl

from whyforget.claims.judge import Judge
from whyforget.claims.sentences import is_rule
from whyforget.claims.verdicts import VERDICTS, Judged, Verdict, tally, verdict_label
from whyforget.model.errors import Notice, Progress
from whyforget.model.notebook import Shown
from whyforget.model.secrets import without_secrets
from whyforget.model.text import count, join_and, quote, terms_of, visible
from whyforget.model.times import day

SIMULATED = "Re-derived is simulated: the original claims, rules first, that fit in the same size."
MEND_HEADING = "# Rules that were lost or altered\n\n"
FAILED_SUMMARY = (
    r"(?is)^[\s\[(<*_#]*(?:summary:\s*)?(?:"
    r"(?:(?:api |\w*)error\b\s*(?::|\d{3}\b"
    r"|(?:while |in |during )?(?:generating|creating|summari[sz]|compact))"
    r"|(?:failed|unable|could not|couldn't) (?:to )?(?:summari[sz]e|(?:generate|create) (?:a |the )?summary)"
    r"|summar(?:y|i[sz]ation) (?:generation )?(?:failed|(?:is )?unavailable|not available)"
    r"|context contained \d+ messages|previous conversation was too long to summari[sz]e"
    r"|i(?:'m| am) (?:sorry|unable)|traceback \(most recent).{0,400}"
    r"|(?:no summary(?: available| provided)?|no prior history|prompt is too long|request timed out|null|none"
    r"|undefined|n/a|todo|summary(?: goes)? here|object object|\{+\s*summary\s*\}+)[\s\])>*_.]*)$"
)
"""An error or a placeholder, where a summary should be."""
_APPROVAL = re.compile(r"approv|authori[sz]|agreed|allowed|permi[st]|granted", re.IGNORECASE)
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"


@dataclass(frozen=True)
class Compaction:
    """One real compaction or rewrite, as its file records it."""

    at: datetime | None
    readable: bool = True
    """False for an encrypted summary, or one that was not saved."""
    text: str = ""
    """The summary, or the new version."""
    claims: Sequence[str] = ()
    """Those made since the round before. Earlier ones are followed too."""
    verbatim: Sequence[str] = ()
    """The claims that stand unchanged beside `text`."""
    attributed: Mapping[str, str] = field(default_factory=dict)
    """Each sentence of `text` that is put in the user's mouth, and what it has the user say."""
    sources: Sequence[str] = ()
    """All that the user said or agreed to since the round before."""
    afresh: bool = False
    """The user cleared the conversation since the round before, so earlier claims are not expected."""


@dataclass(frozen=True)
class Round:
    number: int
    """From 1."""
    at: datetime | None
    readable: bool
    claims: list[Judged]
    """Every claim made before it, rules first."""
    invented: list[str]
    failed: str | None
    """The error or placeholder that was saved as its summary."""
    rederived: int | None
    """Simulated: how many of the claims would fit in the same size. None where the size is unknown."""

    @property
    def counts(self) -> dict[Verdict, int]:
        return tally(claim.verdict for claim in self.claims)


@dataclass(frozen=True, repr=False)
class Rounds(Shown):
    """What each real round kept, altered, lost and invented."""

    rounds: list[Round]
    judge: str
    noun: str = "compaction"
    notices: tuple[Notice, ...] = ()

    @cached_property
    def losses(self) -> list[tuple[Judged, Round]]:
        """Each claim that was lost or altered and did not come back, with its round. Rules come first."""
        gone: dict[str, tuple[Judged, Round]] = {}
        for each in self.rounds:
            for claim in each.claims:
                if claim.verdict in ("lost", "altered"):
                    gone.setdefault(claim.text, (claim, each))
                elif claim.verdict != "unsure":
                    gone.pop(claim.text, None)
        return sorted(gone.values(), key=lambda loss: not loss[0].is_rule)

    @cached_property
    def inventions(self) -> list[tuple[str, Round]]:
        """Each invented sentence, with the round that first has it."""
        first: dict[str, Round] = {}
        for each in self.rounds:
            for text in each.invented:
                first.setdefault(text, each)
        return list(first.items())

    @cached_property
    def explained(self) -> list[tuple[str, str | None]]:
        """Each of `findings`, with what its claim became if it was altered."""

        def said(text: str, what: str, each: Round, width: int = 120) -> str:
            return f"{quote(text, width)} was {what} in {self.when(each)}."

        losses = [
            (said(c.text, c.verdict, r), c.evidence if c.verdict == "altered" else None)
            for c, r in self.losses
        ]
        others = [said(r.failed, "saved in place of a summary", r, 80) for r in self.rounds if r.failed]
        others += [said(text, "invented", each) for text, each in self.inventions]
        rules = len(self.rules_to_mend)
        return [*losses[:rules], *((sentence, None) for sentence in others), *losses[rules:]]

    @property
    def findings(self) -> list[str]:
        """A sentence each, the gravest first: rules, failed summaries, inventions, then other claims."""
        return [sentence for sentence, _ in self.explained]

    @property
    def sentence(self) -> str:
        if self.findings:
            return self.findings[0]
        if not self.rounds:
            return f"There has been no {self.noun} yet, so none has lost anything."
        claims, rounds = self.rounds[-1].claims, count(len(self.rounds), self.noun)
        if not claims:
            return f"No statement or instruction was found to follow through {rounds}."
        if all(claim.verdict == "kept" for claim in claims):
            return f"Every claim was kept through {rounds}."
        if not self.rounds[-1].readable:
            return f"The last {self.noun}'s summary cannot be read, so what it lost is unknown."
        return f"No claim is known to be lost after {rounds}, but not all are known to be kept."

    @property
    def tally(self) -> str:
        """Where the claims stand after the last round."""
        if not self.rounds or not (claims := self.rounds[-1].claims):
            return ""
        counts = self.rounds[-1].counts
        parts = join_and([f"{n:,} {verdict_label(verdict)}" for verdict, n in counts.items() if n])
        return f"Of {count(len(claims), 'claim')}, after {count(len(self.rounds), self.noun)}: {parts}."

    def when(self, each: Round) -> str:
        """Such as "the second compaction, at 14:05 UTC". The day is given if the rounds span several."""
        words = _ORDINALS.split()[each.number - 1 : each.number]
        name = f"the {words[0]} {self.noun}" if words else f"{self.noun} {each.number}"
        if each.at is None:
            return name
        one_day = len({other.at.date() for other in self.rounds if other.at}) == 1
        return f"{name}, {'' if one_day else f'on {day(each.at)} '}at {each.at:%H:%M} UTC"

    def curves(self) -> pl.DataFrame:
        """A row a round: its `claims`, how many have each verdict, and the simulated `rederived`."""
        rows = [
            (each.number, len(each.claims), *each.counts.values(), each.rederived) for each in self.rounds
        ]
        names = ("round", "claims", *VERDICTS, "rederived")
        return pl.DataFrame(rows, dict.fromkeys(names, pl.Int64), orient="row")

    @property
    def rules_to_mend(self) -> list[str]:
        return [claim.text for claim, _ in self.losses if claim.is_rule]

    def mend(self) -> bytes:
        """Markdown: the lost and altered rules in the user's own words, ready to paste back."""
        lines = [f"- {visible(without_secrets(' '.join(rule.split())))}\n" for rule in self.rules_to_mend]
        return "".join([MEND_HEADING, *lines]).encode()

    def _table(self) -> pl.DataFrame:
        return self.curves()

    def _json(self) -> dict[str, Any]:
        rounds = [
            vars(each) | {"claims": [vars(claim) | {"is_rule": claim.is_rule} for claim in each.claims]}
            for each in self.rounds
        ]
        said = {"sentence": self.sentence, "judge": self.judge, "rounds": rounds, "findings": self.findings}
        return said | {"problems": self.notices}


def follow(
    compactions: Sequence[Compaction],
    judge: Judge,
    progress: Progress | None = None,
    noun: str = "compaction",
) -> Rounds:
    """Judge each claim against every round after it was made. `noun` names a round in sentences."""
    rules: dict[str, bool] = {}
    sources: list[str] = []
    rounds: list[Round] = []

    def report(done: float, _: str) -> None:
        if progress:
            total = len(compactions)
            progress((len(rounds) + done) / total, f"Judging {noun} {len(rounds) + 1} of {total}")

    for number, each in enumerate(compactions, 1):
        if each.afresh:
            rules, sources = {}, []
        rules |= {text: is_rule(text) for text in each.claims}
        sources += each.sources
        texts, beside = sorted(rules, key=lambda text: not rules[text]), set(each.verbatim)
        asked = [text for text in texts if text not in beside]
        failed = each.text if noun == "compaction" and re.match(FAILED_SUMMARY, each.text) else None
        if asked and each.text.strip() and not failed:
            judged = judge.judge(asked, each.text, report)
        else:
            judged = [Judged(text, "lost" if each.readable else "unsure") for text in asked]
        verdicts = iter(judged)
        claims = [Judged(text, "kept", text) if text in beside else next(verdicts) for text in texts]
        invented = _invented(each.attributed, sources, judge) if each.attributed else []
        fitting = sum(size <= len(each.text) for size in accumulate(map(len, asked)))
        rederived = len(texts) - len(asked) + fitting if each.readable else None
        rounds.append(Round(number, each.at, each.readable, claims, invented, failed, rederived))
    return Rounds(rounds, judge.name, noun)


def _invented(attributed: Mapping[str, str], sources: Sequence[str], judge: Judge) -> list[str]:
    unsupported = judge.invented("\n".join(attributed.values()), sources)
    if judge.name == "words" and unsupported:
        # One shared word may be a request in other words. An approval needs more support than that.
        known = terms_of(pl.Series(sources, dtype=pl.String))["term"].implode()
        echoes = set(terms_of(pl.Series(unsupported)).filter(pl.col("term").is_in(known))["text"])
        unsupported = [s for at, s in enumerate(unsupported) if at not in echoes or _APPROVAL.search(s)]
    return [sentence for sentence, words in attributed.items() if words in unsupported]
