"""Several files as one store."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import TypeVar

import polars as pl

from whyforget.model.errors import InputError, Notice
from whyforget.model.exam import Exam, MustKeep, Question
from whyforget.model.record import IDENTITY, PROSE, RECORD, in_file
from whyforget.model.store import Store
from whyforget.model.tallies import Counted, added_up, tallied
from whyforget.model.text import count
from whyforget.read.dating import date_of_parts
from whyforget.read.identity import aligned, with_a_scope_each
from whyforget.read.records import FUTURE_DATE, derive_id, with_future_named
from whyforget.read.registry import traits_of
from whyforget.read.scopes import ABOUT_SCOPES, scope_notices
from whyforget.read.systems.listing import CUT_SHORT, cut_short_together
from whyforget.read.systems.markdown import linked, shortened

_ExamPart = TypeVar("_ExamPart", Question, MustKeep)
_FROM_HISTORY = pl.col("is_history")
_OF_THE_WHOLE = (CUT_SHORT, FUTURE_DATE, *ABOUT_SCOPES)
"""Kinds of notice that no single file can judge."""


def as_one(stores: Sequence[Store]) -> Store:
    """One store as it is; several combined, and named after the first."""
    name = f"{stores[0].name} and {count(len(stores) - 1, 'more file')}"
    return stores[0] if len(stores) == 1 else combine(stores, name)


def combine(stores: Sequence[Store], name: str) -> Store:
    """One store, in which a scope and id count once. Call it before signals are inferred."""
    stores = list({(store.name, store.fingerprint or id(store)): store for store in stores}.values())
    if not stores:
        raise InputError(name, "it holds no memory files", "Choose a file or folder with an export in it")
    scopes = pl.concat(store.records["scope"] for store in stores).unique(maintain_order=True)
    stores = linked(stores)
    owners = _owners(stores)
    shared = [n for n, owner in enumerate(owners) if owner is None]
    for n, store in zip(shared, aligned(with_a_scope_each([stores[n] for n in shared])), strict=True):
        stores[n] = store
    records, merged = once_each(_with_history_scopes(_with_ids_from_text(_stack(stores, owners))))
    notices = added_up(each for store in stores for each in store.notices if each.kind not in _OF_THE_WHOLE)
    dates = {store.default_as_of for store in stores}
    together = Store(
        name=name,
        format=format_of_parts(store.format for store in stores),
        records=records.drop("row"),
        fingerprint=fingerprint_of_parts([store.fingerprint for store in stores], owners),
        events=pl.concat(store.events for store in stores),
        uses_logged=all(store.uses_logged for store in stores),
        default_as_of=dates.pop() if len(dates) == 1 else "latest",
        exam=_one_exam([store.exam for store in stores if store.exam], name),
        notices=(
            *shortened(notices),
            *merged,
            *cut_short_together(stores, traits_of),
            *scope_notices(scopes),
        ),
        dated=date_of_parts([store for store in stores if not traits_of(store.format).is_history]),
    )
    return with_future_named(together)


def format_of_parts(formats: Iterable[str]) -> str:
    return "+".join(dict.fromkeys(formats))


def fingerprint_of_parts(fingerprints: Sequence[str], owners: Sequence[str | None]) -> str:
    return hashlib.sha256(repr(list(zip(fingerprints, owners, strict=True))).encode()).hexdigest()


def _owners(stores: Sequence[Store]) -> list[str | None]:
    """Files that each number their memories afresh need a scope each, if there are several."""
    namers = [traits_of(store.format).scope_from_path for store in stores]
    names = [namer(store.name) if namer else None for store, namer in zip(stores, namers, strict=True)]
    if len(names) - names.count(None) < 2:
        return [None] * len(stores)
    namesakes = [names[:n].count(name) for n, name in enumerate(names, start=1)]
    return [f"{name} {nth}" if name and nth > 1 else name for name, nth in zip(names, namesakes, strict=True)]


def _stack(stores: Sequence[Store], owners: Sequence[str | None]) -> pl.DataFrame:
    frames, start = [], 0
    for store, owner in zip(stores, owners, strict=True):
        frame = store.records.with_columns(
            position=pl.col("position") + start,
            scope=pl.col("scope") if owner is None else pl.lit(owner),
            is_history=traits_of(store.format).is_history,
            ids_from_text=traits_of(store.format).ids_from_text,
        )
        start = frame.select(pl.col("position").max() + 1).item() or start
        frames.append(frame)
    return pl.concat(frames).with_row_index("row")


def _with_ids_from_text(stacked: pl.DataFrame) -> pl.DataFrame:
    """The same line in two files takes up room twice, so occurrences are counted across files."""
    items = stacked.filter("ids_from_text").sort(in_file("block").is_in(PROSE), "row")  # as within a file
    occurrence = pl.int_range(1, pl.len() + 1).over("scope", "content")
    items = items.select("row", "scope", "content", occurrence=occurrence).filter(pl.col("occurrence") > 1)
    if items.is_empty():
        return stacked
    ids = [derive_id(*parts) for parts in items.drop("row").iter_rows()]
    return stacked.with_columns(stacked["id"].clone().scatter(items["row"], ids))


def _with_history_scopes(stacked: pl.DataFrame) -> pl.DataFrame:
    if not stacked["is_history"].any():
        return stacked
    owners = stacked.filter(~_FROM_HISTORY).unique("id", keep="first").select("id", owner="scope")
    scope = pl.when(_FROM_HISTORY).then(pl.coalesce("owner", "scope")).otherwise("scope")
    return stacked.join(owners, on="id", how="left", maintain_order="left").with_columns(scope=scope)


def once_each(stacked: pl.DataFrame) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    """Records with a `row` and `is_history`, merged by scope and id. Each keeps its first `row`."""
    columns = ["row", *RECORD]
    if stacked.select(IDENTITY).hash_rows().n_unique() == stacked.height:
        return stacked.select(columns), ()
    repeated = pl.len().over(IDENTITY) > 1
    clock = pl.max_horizontal("created_at", "confirmed_at")
    versions = stacked.filter(repeated).sort(clock, ~_FROM_HISTORY, "row")
    fields = {name: pl.col(name).drop_nulls().last() for name in RECORD if name not in IDENTITY}
    del fields["rewordings"]
    # A history knows nothing of these, whereas a newer export that lacks one has had it removed.
    for name in ("expires_at", "invalid_at", "superseded_by"):
        fields[name] = pl.col(name).filter(~_FROM_HISTORY).last()
    fields["metadata"] = pl.coalesce(pl.col("metadata").filter(~_FROM_HISTORY).last(), fields["metadata"])
    fields |= {name: pl.col(name).min() for name in ("row", "position", "created_at")}
    is_revised = clock.max() > pl.col("created_at").min()
    fields["confirmed_at"] = pl.when(is_revised).then(clock.max()).otherwise(pl.col("confirmed_at").max())
    merged = versions.group_by(IDENTITY).agg(**fields)
    merged = merged.join(_earlier_wordings(versions, clock), on=IDENTITY, how="left")
    records = pl.concat([stacked.filter(~repeated).select(columns), merged.select(columns)])
    exports = versions.filter(~_FROM_HISTORY).group_by(IDENTITY).agg("content")["content"]
    twice = int((exports.list.len() > 1).sum())
    notice = tallied(
        "repeated",
        Counted(twice, "id"),
        " came in more than one file and each counts once; ",
        Counted(int((exports.list.n_unique() > 1).sum())),
        " differed in text, and the newest wording stands.",
    )
    return records.sort("row"), (notice,) if twice else ()


def _earlier_wordings(versions: pl.DataFrame, clock: pl.Expr) -> pl.DataFrame:
    recorded = (
        versions.select(*IDENTITY, "rewordings")
        .filter(pl.col("rewordings").list.len() > 0)
        .explode("rewordings")
        .unnest("rewordings")
    )
    replaced = (
        versions.with_columns(replaced_at=clock.shift(-1).over(IDENTITY))
        .filter(pl.col("content") != pl.col("content").shift(-1).over(IDENTITY))
        .select(recorded.columns)
        .join(recorded, on=[*IDENTITY, "content"], how="anti", maintain_order="left")
    )
    wordings = pl.concat([recorded, replaced]).unique(maintain_order=True)
    wordings = wordings.sort("replaced_at", maintain_order=True)
    return wordings.group_by(IDENTITY).agg(rewordings=pl.struct("content", "replaced_at"))


def _one_exam(exams: Sequence[Exam], name: str) -> Exam | None:
    if len(exams) < 2:
        return next(iter(exams), None)
    return Exam.model_construct(
        questions=_distinct([question for exam in exams for question in exam.questions]),
        rules=_distinct([rule for exam in exams for rule in exam.rules]),
        name=name,
    )


def _distinct(parts: Sequence[_ExamPart]) -> tuple[_ExamPart, ...]:
    """Equal parts count once; different ones that share an id are numbered."""
    kept: dict[tuple[str | None, str], _ExamPart] = {}
    for number, part in enumerate(parts, start=1):
        scope = part.scope if isinstance(part, Question) else None
        if kept.setdefault((scope, part.id), part) != part:
            renamed = f"{part.id} ({number})"
            kept[scope, renamed] = part.model_copy(update={"id": renamed})
    return tuple(kept.values())
