"""From a complaint to the memory that it means: by id, by words, and if asked by meaning."""

from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Literal

import polars as pl

from whyforget.claims.judge import Judge
from whyforget.claims.verdicts import Judged
from whyforget.history.case import Audit, Case
from whyforget.history.complaint import Complaint, word_match
from whyforget.history.fate import Fate, decisions, ended_by, erased, fate_of
from whyforget.history.rewording import with_verdicts
from whyforget.model.errors import Progress
from whyforget.model.record import IDENTITY, RECORD, Identity
from whyforget.model.safety import is_safety_fact, safety_kind
from whyforget.model.text import fold, mentions, quote, terms_of
from whyforget.model.times import day
from whyforget.policy.ranking import matching
from whyforget.policy.scorer import Row
from whyforget.read.inference import infer_signals
from whyforget.recall.hybrid import DEFAULT_MODEL, MeaningIndex
from whyforget.recall.models import suggested_model

MOST_JUDGED = 20
_identity = itemgetter(*IDENTITY)


@dataclass(frozen=True)
class Inquiry:
    """The memories that a complaint may mean, and the fate of the one that it surely means."""

    audit: Audit
    complaint: Complaint
    candidates: list[Row]
    """Best first."""
    fate: Fate | None = None
    equally_good: int = 0
    """How many candidates have all the words, where that is why the match is weak."""
    by_meaning: bool = False
    """Meaning was searched as well as words."""
    trace: str = ""
    """What the ledger has on an id that only pruned snapshots held, without a full stop."""
    judged: Judged | None = None
    """Whether the user's later memories still say the one that has gone."""

    @property
    def is_hidden(self) -> bool:
        """The live store has its mark on the memory meant."""
        return self.fate is not None and _identity(self.fate.memory) in self.audit.hidden


def with_verdict(found: Inquiry, by: Judge) -> Inquiry:
    fate, case = found.fate, found.audit.case
    if fate is None or fate.loss is None or fate.memory["unowned"] or ended_by(fate.loss, fate.facts):
        return found
    # That a new wording drops a word is all that words can tell of it.
    if fate.loss.kind not in ("vanished", "deleted", *["overwritten"] * (by.name != "words")):
        return found
    memory, period, export = fate.memory, found.complaint.period, len(case.exports) - 1
    if end := period.end if period else found.audit.chosen_date:
        known = sum(each.taken_at is None or each.taken_at <= end for each in case.exports)
        export = min(export, max(known - 1, memory["export"] + 1))
    later = case.versions.filter(
        pl.col("first_export") <= export, pl.col("export") >= export, scope=memory["scope"]
    )
    gone = pl.DataFrame({"scope": [memory["scope"]], "content": [memory["matched"]]})
    judged = with_verdicts(gone, later, by).select("content", "verdict", "evidence")
    return replace(found, judged=Judged(*judged.row(0)))


def search_of(candidate: Row) -> Literal["words", "meaning"]:
    return "meaning" if candidate.get("found") == 0 else "words"


def as_typed(audit: Audit, scope: str | None, words: str) -> Inquiry | None:
    """The memories with that very id, text or words. Of one user's, a live one wins over retired ones."""
    typed = Complaint(scope, words.strip(), None, words.strip())
    if found := _erased(audit, typed):
        return found
    rows = _exact_matches(matching(audit.case.memories_of(typed.scope), typed.text))
    rows = rows.filter(~pl.col("unowned") | (typed.scope in (None, "")))
    if rows.is_empty():
        return None
    meant = rows
    if rows.height > 1 and rows["scope"].n_unique() == 1 and (plan := audit.plan(rows["scope"][0])):
        meant = rows.join(plan.ranking.live("id"), on="id", how="semi")
    fate = fate_of(audit, typed, meant.row(0, named=True)) if meant.height == 1 else None
    return Inquiry(audit, typed, rows.head(MOST_JUDGED).to_dicts(), fate, rows.height)


def inquire(
    audit: Audit, complaint: Complaint, meant: Identity | None = None, meaning: "Meaning | None" = None
) -> Inquiry:
    """A sure match by words is final. `meaning` adds candidates, and ranks them where words say little."""
    if meant is None and (found := _erased(audit, complaint)):
        return found
    if meant is None and (trace := _trace(audit.case, complaint)):
        return Inquiry(audit, complaint, [], trace=trace)
    rows = search(audit.case, complaint)
    found = _by_words(audit, complaint, rows, meant)
    if meaning is None:
        return found
    rows = meaning.blend(complaint, rows)
    best_worded = found.candidates[: 1 if found.fate else found.equally_good]
    known = set(map(_identity, best_worded))
    rest = [row for row in rows.head(MOST_JUDGED).to_dicts() if _identity(row) not in known]
    found = replace(found, candidates=[*best_worded, *rest], by_meaning=True)
    memory = next((row for row in rest if _identity(row) == meant), None)
    if memory is None and rest and not best_worded and meaning.stands_out(rows):
        memory = rest[0]
    if memory is None:
        return found
    # An overwrite is judged by words, and the complaint's are in no wording.
    if search_of(memory) == "meaning":
        kept = (memory["content"] or "").split()
        dropped = " ".join(word for word in memory["matched"].split() if word not in kept)
        complaint = replace(complaint, words=dropped or memory["matched"])
    return replace(_about(audit, complaint, memory, found.candidates), by_meaning=True)


def _about(audit: Audit, complaint: Complaint, memory: Row, candidates: list[Row]) -> Inquiry:
    """With this one of the candidates taken as meant."""
    asked, others = complaint.about(memory["matched"]), [row for row in candidates if row is not memory]
    return Inquiry(audit, asked, [memory, *others], fate_of(audit, asked, memory))


def _by_words(audit: Audit, complaint: Complaint, rows: pl.DataFrame, meant: Identity | None) -> Inquiry:
    """Of memories that match equally, a lost one is meant. `meant` settles it."""
    if rows.is_empty():
        return Inquiry(audit, complaint, [])
    candidates, best = rows.head(MOST_JUDGED).to_dicts(), rows.row(0, named=True)
    if chosen := [row for row in candidates if _identity(row) == meant]:
        return _about(audit, complaint, chosen[0], candidates)
    tied = rows.filter(found=best["found"], unowned=best["unowned"])
    if tied.height > MOST_JUDGED or not _has_enough_words(best):
        return Inquiry(audit, complaint, candidates, equally_good=tied.height * _has_enough_words(best))
    answers = [_about(audit, complaint, row, candidates) for row in candidates[: tied.height]]
    answers.sort(key=_likelihood, reverse=True)
    rivals = [each for each in answers if _likelihood(each) == _likelihood(answers[0])]
    ordered = [each.candidates[0] for each in answers] + candidates[tied.height :]
    if len(rivals) > 1 or tied["scope"].n_unique() > 1:  # whose complaint it is is never guessed
        return Inquiry(audit, complaint, ordered, equally_good=tied.height)
    return replace(answers[0], candidates=ordered)


def _likelihood(found: Inquiry) -> tuple[bool, bool, bool, float]:
    """Lost, and not merely for a newer fact; stored by the dates asked about; then the closest wording."""
    assert found.fate is not None
    status = found.fate.explanation.status
    lost = found.fate.is_lost and status != "superseded"
    return lost, status != "future", status != "superseded", found.fate.memory["fit"]


def _trace(case: Case, complaint: Complaint) -> str:
    if not case.pruned:
        return ""
    entries = case.entries(user=complaint.scope, id=complaint.text)
    if entries.is_empty() or complaint.text in case.memories_of(complaint.scope)["id"]:
        return ""
    said = f"No snapshot that stands holds {quote(complaint.text)}: earlier ones were {case.pruned}"
    decided = decisions(entries.filter(~pl.col("undone")).to_dicts())
    if decided and entries["scope"].n_unique() == 1:  # whose memory is meant is never guessed
        last = decided[-1]
        when = day(last["effective_at"] or last["at"])
        said += f". The last decision on it, entry {last['seq']:,}, left it {last['kind']} as of {when}"
    return said


def _erased(audit: Audit, complaint: Complaint) -> Inquiry | None:
    """An erased memory can be named only by its id."""
    case, erasures = audit.case, audit.case.entries(user=complaint.scope, kinds=("erase",))
    for id in dict.fromkeys([complaint.text, complaint.words]):
        entries = erasures.filter(id=id)
        if entries.height and id not in case.memories_of(complaint.scope)["id"]:
            fate = erased(entries.row(-1, named=True))
            return Inquiry(audit, complaint, [fate.memory], fate)
    return None


_FEWEST_FOR_COMMON = 6


def search(case: Case, complaint: Complaint) -> pl.DataFrame:
    """Rows of `case.memories`, best first, by every wording, topic and type that they have had.

    `matched` is the wording that fits best, `found` how many of the words it has, and `fit` how closely.
    """
    pool = case.memories_of(complaint.scope)
    for named in (
        pl.col("id").is_in([complaint.words, complaint.text]),
        fold(pl.col("content")).str.strip_chars() == fold(pl.lit(complaint.text)),
    ):
        if not (exact := pool.filter(named)).is_empty():
            return _exact_matches(exact)
    words = _distinctive(complaint.words, pool)
    texts = _every_wording(case, pool).join(_labels(case, pool), on=IDENTITY, maintain_order="left")
    searched = pl.concat_str("content", "labels", safety_kind(), separator=" ", ignore_nulls=True)
    texts = texts.select(*IDENTITY, matched="content", searched=searched)
    texts = texts.with_columns(word_match(texts["searched"], words)["found"]).filter(pl.col("found") > 0)
    texts = texts.with_columns(fit=word_match(texts["matched"], words)["fit"], words=pl.lit(words))
    best = texts.sort("found", "fit", maintain_order=True).unique(IDENTITY, keep="last", maintain_order=True)
    found = pool.join(best, on=IDENTITY, maintain_order="left")
    return found.sort("found", "unowned", "fit", descending=[True, False, True], maintain_order=True)


def _every_wording(case: Case, memories: pl.DataFrame) -> pl.DataFrame:
    earlier = case.wordings.join(memories, on=IDENTITY, how="semi", maintain_order="left")
    return pl.concat(each.select(*IDENTITY, "content") for each in (earlier, memories))


def _exact_matches(memories: pl.DataFrame) -> pl.DataFrame:
    """Memories that were named by id or by their very text, with the columns that `search` adds."""
    return memories.with_columns(matched="content", searched="content", found=1, fit=1.0, words=pl.lit(""))


def _has_enough_words(candidate: Row) -> bool:
    """It has every word; or two in three of them, and lacks none that marks a safety fact."""
    text, words, found = pl.Series([candidate["searched"]]), candidate["words"], candidate["found"]
    wanted = terms_of(pl.Series([words]))["term"].drop_nulls().n_unique()
    if found >= wanted:
        return True
    vital = pl.DataFrame({"word": words.split()}).filter(is_safety_fact("word"))["word"]
    has_most = found >= 2 and 3 * found >= 2 * wanted
    return bool(has_most) and all(word_match(text, word)["found"].item() for word in vital)


def _distinctive(words: str, pool: pl.DataFrame) -> str:
    """Without those that most of the memories have, such as the user's own name."""
    if pool.height < _FEWEST_FOR_COMMON:
        return words

    def is_common(word: str) -> bool:
        name = word.removesuffix("'s").removesuffix("’s")
        return bool(pool.select(mentions(pl.col("content"), [name]).mean()).item() > 0.5)

    return " ".join(word for word in words.split() if not is_common(word)) or words


def _labels(case: Case, pool: pl.DataFrame) -> pl.DataFrame:
    store = infer_signals(replace(case.exports[-1].store, records=pool.select(list(RECORD)), inferred=None))
    kind = pl.col("type") if store.inferred is None else pl.coalesce("type", store.inferred["type_inferred"])
    return pool.select(*IDENTITY, labels=pl.concat_str("topic", kind, separator=" ", ignore_nulls=True))


# Set on the tuning set of `python -m benchmarks ask`.
LEAST_LIKENESS = 0.2
SURE_LIKENESS = 0.42
SURE_LEAD = 0.2

WORDS_WORTH = 0.15
"""What having all of the complaint's words adds to likeness."""
REWORDING = 0.1
"""An earlier wording is meant only if it is this much closer than the present one."""


class Meaning:
    """A search by meaning over every wording that a user's memories have had, in any status."""

    def __init__(self, case: Case, scope: str | None, model: str, progress: Progress | None) -> None:
        self._pool, self._is_measured = case.memories_of(scope), model == DEFAULT_MODEL
        wordings = _every_wording(case, self._pool).unique(maintain_order=True)
        self._wordings = wordings.filter(pl.col("content") != "").rename({"content": "matched"})
        self._index = MeaningIndex(self._wordings["matched"], model, progress)
        offer = suggested_model(self._pool["content"])
        note = f"Many of these memories are not in English. Try `model` {offer.name} ({offer.megabytes} MB)."
        self.advice = (note,) if offer.multilingual and self._is_measured else ()

    def blend(self, complaint: Complaint, by_words: pl.DataFrame) -> pl.DataFrame:
        """As `search` gives them, with those that are close in meaning, and the `likeness` of each."""
        likeness = pl.Series(self._index.compare(complaint.statement)[0])
        rows = self._pool.join(self._wordings.with_columns(likeness=likeness), on=IDENTITY)
        closeness = pl.col("likeness") + REWORDING * pl.col("matched").eq_missing(pl.col("content"))
        rows = rows.sort(closeness, "matched").unique(IDENTITY, keep="last")
        worded = by_words.join(rows.select(*IDENTITY, "likeness"), on=IDENTITY, how="left")
        others = rows.filter(pl.col("likeness") >= LEAST_LIKENESS).join(by_words, on=IDENTITY, how="anti")
        both = pl.concat([worded, others.with_columns(found=0, fit=0.0)], how="diagonal_relaxed")
        share = pl.col("found") / max(1, len(complaint.words.split()))
        score = pl.col("likeness").fill_null(0) + WORDS_WORTH * share
        return both.sort(-score, *IDENTITY)

    def stands_out(self, rows: pl.DataFrame) -> bool:
        """Whether the first of `blend` is surely meant. Each model has its own scale, and one was measured.

        Sharing only some words marks a look-alike: an allergy to milk is close to an allergy to nuts.
        """
        if not self._is_measured or rows["found"][0] or rows["scope"].n_unique() > 1:
            return False
        best, *rest = rows["likeness"].fill_null(0)
        return bool(best >= SURE_LIKENESS and best - max([LEAST_LIKENESS, *rest]) >= SURE_LEAD)
