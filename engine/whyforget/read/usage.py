"""What a log gives: uses and searches, an exam's questions, or the user's messages."""

from dataclasses import replace
from unicodedata import normalize

import polars as pl

from whyforget.model.errors import InputError, Notice, UnusableLogError
from whyforget.model.exam import OMITS_THE_FORGOTTEN, Exam, Question
from whyforget.model.record import ESTIMATED, EVENT, FETCHED, IDENTITY, SEARCH, TIME
from whyforget.model.store import Store
from whyforget.model.text import count, shorten
from whyforget.read.columns import SEARCH_KEYS, header_key
from whyforget.read.files import json_or
from whyforget.read.logs import IS_UUID, MEND, Log
from whyforget.read.traces import UNMATCHED
from whyforget.read.values import trimmed, unreadable

_STRAYS_LISTED, _FAULTS_LISTED = 5, 20


def with_usage(store: Store, log: Log) -> Store:
    """The store, with a `use` for each fetch, and each of a search's first `top` hits."""
    store = replace(store, uses_logged=True, searches=None, fingerprint=log.fingerprint_with(store))
    if log.is_empty:
        empty = Notice("empty-log", "The log holds no search yet.")
        return replace(store, notices=(*store.notices, *log.rows.notices, empty))
    log = log.matched(store, log.options.top or 1)
    hits, notices = _hits(log)
    hits = _with_scopes(hits, store, log)
    memories = store.records.select(IDENTITY)
    matched, strays = (hits.join(memories, IDENTITY, how, maintain_order="left") for how in ("semi", "anti"))
    if strays.height:
        examples = ", ".join(
            f"{shorten(id, 40)!r} ({log.rows.locate(index)}{f', user {scope!r}' if scope else ''})"
            for index, id, scope in strays.select("index", "id", "scope").head(_STRAYS_LISTED).iter_rows()
        )
        if matched.is_empty():
            mend = "Check that its ids and users are those of this store"
            raise UnusableLogError(log.file.name, f"no row matches a memory, starting with {examples}", mend)
        tally = f"{strays.height:,} of {count(hits.height, 'logged use')}"
        notices += (Notice("unmatched-uses", f"{tally} matched no memory, such as {examples}."),)
    store = replace(store, notices=store.notices + notices)
    store = _with_uses(store, matched.filter("fetched").with_columns(value=pl.lit(FETCHED)))
    return with_searches(store, matched.filter(~pl.col("fetched")).with_columns(estimated=False))


def watched_searches(store: Store, log: Log) -> pl.DataFrame:
    """Rows of `SEARCH` from a log that says what was hidden, even for memories that the store lacks."""
    if log.is_empty or "hidden" not in log.columns:
        return SEARCH.to_frame()
    hits = _with_scopes(_hits(log)[0], store, log).filter(~pl.col("fetched"))
    return _in_order(hits.with_columns(pl.col("scope").fill_null(""), estimated=False))


def _in_order(hits: pl.DataFrame) -> pl.DataFrame:
    hits = hits.sort(pl.col("at").min().over("search"), "search", maintain_order=True)
    return hits.with_columns(search=pl.col("search").rle_id()).select(list(SEARCH)).cast(SEARCH)


def with_searches(store: Store, hits: pl.DataFrame) -> Store:
    """`hits` has the columns of `SEARCH`, numbered in any way."""
    searches = _in_order(hits)
    # A hidden hit was wanted all the same, and its use is what brings the memory back.
    uses = searches.with_columns(value=pl.when("estimated").then(pl.lit(ESTIMATED)))
    return replace(_with_uses(store, uses), searches=searches)


def _with_uses(store: Store, uses: pl.DataFrame) -> Store:
    """A use that the store has counts once."""
    use = [*IDENTITY, "kind", "at"]
    uses = uses.with_columns(kind=pl.lit("use")).select(list(EVENT)).cast(EVENT)
    known, uses = (each.with_columns(nth=pl.int_range(pl.len()).over(use)) for each in (store.events, uses))
    new = uses.join(known, [*use, "nth"], "anti", maintain_order="left")
    # A saved use has forgotten that it was a fetch.
    known = known.update(uses.filter(value=FETCHED), on=[*use, "nth"])
    return replace(store, events=pl.concat([known, new]).drop("nth"))


def _hits(log: Log) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    """Each hit that counts, and each memory `fetched`, with its row's `index` and the columns of `SEARCH`."""
    if not (log.ids_field or "fetched" in log.columns):
        raise _no_column(log, "memory id")
    if "at" not in log.columns:
        raise _no_column(log, "time")
    found, top = log.found(), log.options.top
    rows, notices = _complete(log, _rows(log, log.times()), found.is_null())
    rows = _with_search_numbers(log, rows)
    if log.ids_field != "one_id":
        # Where each id has its own user, one that repeats is another memory.
        distinct = pl.when(log.text("scopes").is_null()).then(found.list.unique(maintain_order=True))
        found = pl.select(distinct.otherwise(found).list.head(top or 1)).to_series()
    hits = _first(top, log.each_id(found).join(rows, "index", maintain_order="left"))
    hidden = log.each_id(log.lists("hidden"), "hidden_scopes").unique().with_columns(hidden=True)
    hits = hits.join(hidden, ["index", *IDENTITY], "left", nulls_equal=True, maintain_order="left")
    fetches = log.each_id(log.lists("fetched"), None).join(rows, "index", maintain_order="left")
    both = pl.concat([hits, fetches.with_columns(fetched=True)], how="diagonal")
    return both.with_columns(pl.col("hidden", "fetched").fill_null(False)), notices


def _no_column(log: Log, what: str) -> InputError:
    return InputError(log.file.name, f"the log has no column for the {what}", MEND)


def _rows(log: Log, times: pl.Series | pl.Expr) -> pl.DataFrame:
    rows = pl.DataFrame({field: log.text(field) for field in ("scope", "question", "request")})
    return rows.with_columns(at=times).with_row_index("index")


def _complete(
    log: Log, rows: pl.DataFrame, lacks_id: pl.Series | None = None
) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    """The rows that have a time and an id, where the log calls for them. Others stop it, or are skipped."""
    is_bad = (rows["at"].is_null() & ("at" in log.columns)) | (False if lacks_id is None else lacks_id)
    bad = rows["index"].filter(is_bad)

    def fault(index: int) -> InputError:
        if lacks_id is not None and lacks_id[index]:
            return InputError(log.rows.place(index), "the row has no memory id", MEND)
        if (cell := log.rows.cells[log.columns["at"]][index]) is None:
            return InputError(log.rows.place(index), "the row has no time", MEND)
        return unreadable("time", cell, log.columns["at"], log.rows.place(index))

    # Nobody is there to mend what `watch` wrote, and a pass must go on.
    if len(bad) and not (log.options.skip_bad_rows or "hidden" in log.columns):
        raise fault(bad[0])
    if not (faults := [*log.rows.skipped, *map(fault, bad.head(_FAULTS_LISTED))][:_FAULTS_LISTED]):
        return rows, log.rows.notices
    listed = "; ".join(f"{error.place}: {error.problem}" for error in faults)
    message = f"Skipped {count(len(bad) + len(log.rows.skipped), 'row')} of the log, starting with {listed}."
    return rows.filter(~is_bad), (*log.rows.notices, Notice("skipped-uses", message))


def _with_search_numbers(log: Log, rows: pl.DataFrame) -> pl.DataFrame:
    """With a row for each memory, those of one question at one time, or of one request, are one search."""
    index, request = pl.col("index"), pl.col("request")
    if log.ids_field == "one_id":
        is_shared = pl.coalesce(request, "question").is_not_null()
    else:
        is_shared = request.is_not_null() & pl.col("at").is_null()
    together = index.first().over("scope", "question", request, pl.when(request.is_null()).then("at"))
    return rows.select("index", "at", "question", search=pl.when(is_shared).then(together).otherwise(index))


def _first(top: int | None, hits: pl.DataFrame) -> pl.DataFrame:
    return hits if top is None else hits.filter(pl.int_range(pl.len()).over("search") < top)


def _with_scopes(hits: pl.DataFrame, store: Store, log: Log) -> pl.DataFrame:
    """The hits, each with its memory's own scope and id where the log tells which memory that is."""
    if list(store.scopes) == [""]:
        return hits.with_columns(scope=pl.lit(""))
    # An accent may be saved as one character or two.
    spelt = {normalize(form, scope): scope for scope in store.scopes for form in ("NFC", "NFD")}
    memories, scope = store.records.select(IDENTITY), pl.col("scope")
    hits = hits.with_columns(scope.replace({a: b for a, b in spelt.items() if a not in store.scopes}))
    hits = _across_namespaces(hits, memories)
    unknown = hits.select(IDENTITY).unique().join(memories, IDENTITY, "anti")
    # A UUID names one memory, even under the name of the agent that searched across its users.
    if (unplaced := unknown.filter(scope.is_null() | IS_UUID)).is_empty():
        return hits
    # It is the unscoped memory with its id, else the only one.
    owners = (
        memories.join(unplaced, "id", "semi")
        .group_by("id")
        .agg(owner=scope.min(), is_clear=(pl.len() == 1) | (scope.min() == ""))
    )
    # A person can add a missing column. Nobody can mend what `watch` wrote, so there it is a stray.
    if "hidden" not in log.columns:
        unclear = hits.filter(scope.is_null()).join(owners.filter(~pl.col("is_clear")), "id", "semi")
        if not unclear.is_empty():
            index, id = unclear.sort("index").select("index", "id").row(0)
            problem = f"the id {shorten(id, 40)!r} belongs to several users"
            raise InputError(log.rows.place(index), problem, "Give the use its user, in a column named scope")
    return _moved(hits, unplaced.join(owners.filter("is_clear"), "id").with_columns(own_id="id"))


def _across_namespaces(hits: pl.DataFrame, memories: pl.DataFrame) -> pl.DataFrame:
    """A search may name a namespace above its hit's, and grouping moves a memory to one above its own."""
    unknown = hits.select(IDENTITY).drop_nulls().unique().join(memories, on=IDENTITY, how="anti")
    if unknown.is_empty():
        return hits
    levels = pl.col("id").str.splitn("/", 2).struct
    own = {"owner": pl.col("scope"), "own_id": pl.col("id")}
    ungrouped = memories.select(id=levels[1], path=pl.col("scope") + "." + levels[0], **own)
    as_logged = pl.concat([memories.select("id", path="scope", **own), ungrouped]).join(unknown, "id", "semi")
    # Joined on every namespace above it too: on the key alone, users who share one would all be paired.
    path, depth, is_exact = pl.col("path"), pl.col("depth"), pl.col("is_exact")
    above = (
        as_logged.with_columns(path.str.split("."))
        .with_columns(depth=pl.int_ranges(1, path.list.len() + 1))
        .explode("depth")
        .with_columns(scope=path.list.head(depth).list.join("."), is_exact=depth == path.list.len())
    )
    meant = unknown.join(above, IDENTITY).filter(is_exact == is_exact.any().over(IDENTITY))
    return _moved(hits, meant.unique(IDENTITY, keep="none"))


def _moved(hits: pl.DataFrame, moves: pl.DataFrame) -> pl.DataFrame:
    """`moves` gives the `owner` and `own_id` of the memory that a logged scope and id mean."""
    moves = moves.select(*IDENTITY, "owner", "own_id")
    hits = hits.join(moves, IDENTITY, "left", nulls_equal=True, maintain_order="left")
    hits = hits.with_columns(scope=pl.coalesce("owner", "scope"), id=pl.coalesce("own_id", "id"))
    return hits.drop("owner", "own_id")


def logged_questions(log: Log) -> tuple[Exam, tuple[Notice, ...]]:
    """Each question needs every memory that reached its prompt, or the first `top`, and is not critical."""
    if not log.file.data.strip():
        raise UnusableLogError(log.file.name, "the log is empty", "Let the agent search first")
    if "question" not in log.columns or log.ids_field is None:
        raise _no_column(log, "memory ids" if "question" in log.columns else "question")
    is_a_fetch = log.text("fetched").is_not_null() & log.text("question").is_null()
    searches = _with_search_numbers(log, _rows(log, pl.lit(None, TIME)).filter(~is_a_fetch))
    hits = log.each_id(log.lists(log.ids_field)).join(searches, "index", maintain_order="left")
    if len(unasked := hits["index"].filter(hits["question"].is_null())):
        raise InputError(log.rows.place(unasked[0]), "the row has no question", MEND)
    if hits.is_empty():
        raise UnusableLogError(log.file.name, "no question in the log recalled a memory", MEND)
    hits = _first(log.options.top, hits.unique(["search", *IDENTITY], keep="first", maintain_order=True))
    if (hits := hits.filter(pl.col("id") != UNMATCHED)).is_empty():
        mend = "Open the store that holds their text, and import the log under Choose a cap → Exam"
        raise UnusableLogError(log.file.name, "no hit has an id or a known text", mend)
    notices = (*log.rows.notices, Notice("log-omits-forgotten", OMITS_THE_FORGOTTEN))
    if empty := searches["search"].n_unique() - hits["search"].n_unique():
        message = f"Left out {count(empty, 'question')} that recalled nothing."
        notices += (Notice("nothing-recalled", message),)
    return questions_of(hits.with_columns(estimated=False), log.file.name), notices


def questions_of(hits: pl.DataFrame, name: str) -> Exam:
    """A question for each search and user among rows of `SEARCH`. An estimated one says so in its id."""
    searches = hits.group_by("search", "scope", maintain_order=True).agg(
        pl.col("question", "estimated").first(), pl.col("id").unique(maintain_order=True)
    )
    questions = [
        Question(
            id=f"{ESTIMATED if estimated else 'log'}-{n}",
            scope=scope or None,
            text=text,
            needs=tuple((id,) for id in ids),
            critical=False,
        )
        for n, (_, scope, text, estimated, ids) in enumerate(searches.iter_rows(), start=1)
    ]
    return Exam.model_validate({"questions": questions, "name": name})


_USERS = ("user", "human", "customer")


def logged_messages(log: Log, store: Store) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    """The user's turns: `search`, `scope`, `at`, `question`, the `turn`'s own id, and whether it `asks`."""
    if "scope" not in log.columns and len(store.scopes) > 1:
        raise _no_column(log, "user")
    is_one_user = "scope" not in log.columns or list(store.scopes) == [""]
    has_roles, said = "role" in log.columns, "question" if "question" in log.columns else "content"
    is_a_search = not has_roles and header_key(log.columns[said]) in SEARCH_KEYS
    words = trimmed(pl.Series([cell and _words(cell) for cell in log.text(said)], dtype=pl.String))
    rows = _rows(log, log.times()).select(
        "index",
        "at",
        question=words,
        scope=pl.lit(next(iter(store.scopes))) if is_one_user else "scope",
        turn=log.text("turn"),
        asks=words.str.contains(r"[?？؟]\s*$") | is_a_search,
    )
    is_users = log.text("role").str.to_lowercase().is_in(_USERS) if has_roles else True
    if (rows := rows.filter(is_users, pl.col("question").is_not_null())).is_empty():
        mend = (
            "Give each row a time, a question or a role and content and, with several users, a scope column"
        )
        raise InputError(log.file.name, "the log has no question, and no message with the role user", mend)
    rows, notices = _complete(log, rows)
    return rows.rename({"index": "search"}), notices


def _words(cell: str) -> str:
    """Chat APIs may give a message as a list of parts, of which only some are text."""
    if not cell.startswith("[{") or (parts := json_or(cell)) is None:
        return cell
    return " ".join(str(part["text"]) for part in parts if isinstance(part, dict) and "text" in part)
