"""Search logs: which memories reached the prompt, for which question, and when."""

import hashlib
import json
from dataclasses import replace
from itertools import islice
from typing import Literal
from unicodedata import normalize

import polars as pl

from whyforget.model.errors import InputError, Notice, UnusableLogError
from whyforget.model.exam import OMITS_THE_FORGOTTEN, Exam, Question
from whyforget.model.reading import ReadOptions
from whyforget.model.record import ESTIMATED, EVENT, FETCHED, IDENTITY, RECORD, SEARCH, TIME
from whyforget.model.store import Store
from whyforget.model.text import count, shorten
from whyforget.read.files import File
from whyforget.read.grid import Grid, header_key
from whyforget.read.logs import (
    CONTENT_NAMES,
    FETCHED_IDS,
    HIT_SCOPES,
    ONE_ID,
    QUESTION_NAMES,
    REQUEST_NAMES,
    ROLE_NAMES,
    SCOPE_NAMES,
    SEVERAL_IDS,
    TIME_NAMES,
    listed_ids,
    listed_scopes,
    log_column,
    log_grid,
)
from whyforget.read.rows import dump_json
from whyforget.read.values import Spelling, read_column, trimmed, unreadable

# The likeliest first: beside `memory_id` or `memory_ids`, a column `id` numbers the log's own rows.
_NAMES = {
    "id": ("memory_id", "mem_id", "memory_key", "record_id", "memory_ids", "id", "memory", "key", "uuid"),
    "at": TIME_NAMES,
    "scope": SCOPE_NAMES,
    "ids": SEVERAL_IDS,
    "hidden": ("hidden_ids",),
    "question": QUESTION_NAMES,
    "request": REQUEST_NAMES,
    "fetched": FETCHED_IDS,
    "scopes": HIT_SCOPES,
    "hidden_scopes": ("hidden_scopes",),
}
_KNOWN = [name for names in (*_NAMES.values(), CONTENT_NAMES, ROLE_NAMES, ["message_id"]) for name in names]
_LISTED = 5
_MEND = "Give each row a time, its memory_ids or one memory_id and, with several users, a scope column"
_PLAIN_LIST = r'^\[(?:"[^"\\\s]+"(?:, ?"[^"\\\s]+")*)?\]$'
_IS_UUID = pl.col("id").str.contains(r"(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")


def usage_grid(file: File, options: ReadOptions) -> Grid | None:
    """None while the log is empty."""
    return log_grid(file, options, _KNOWN, _MEND) if file.data.strip() else None


def _is_empty(grid: Grid) -> bool:
    return not (len(grid.numbers) or grid.skipped)


def gives(grid: Grid, store: Store | None) -> Literal["uses", "questions", "messages"]:
    """`questions` have memory ids but no times. `messages` have no memory ids.

    With no store to try them on, a column that may hold memory ids is taken to.
    """
    id, at, ids, question = (log_column(grid, _NAMES[name]) for name in ("id", "at", "ids", "question"))
    if _is_empty(grid) or not (question or log_column(grid, CONTENT_NAMES)):
        return "uses"
    if id is not None and id == log_column(grid, ("id", "uuid")):
        # It may number the log's own rows.
        is_chat = log_column(grid, ROLE_NAMES) is not None
        ours = None if store is None else store.records["id"].implode()
        if is_chat or (ours is not None and not trimmed(grid.cells[id]).is_in(ours).any()):
            id = None
    if id is None and ids is None:
        return "messages"
    return "questions" if at is None and question else "uses"


def memories_named(grid: Grid) -> pl.DataFrame:
    """Each `id` that the log may name, with its `scope`, or null if it may be anyone's."""
    id, ids, fetched = (log_column(grid, _NAMES[name]) for name in ("id", "ids", "fetched"))
    columns = [_lists(grid, column) for column in (ids, fetched) if column]
    columns += [trimmed(grid.cells[id]).reshape((-1, 1)).arr.to_list()] if id and id != ids else []
    named = pl.concat([RECORD.to_frame()[IDENTITY], *(_each_id(grid, each)[IDENTITY] for each in columns)])
    return named.with_columns(pl.when(~_IS_UUID).then("scope")).unique()


def log_fingerprint(store: Store, file: File, options: ReadOptions) -> str:
    fingerprint = hashlib.sha256(f"{store.fingerprint}\0{options.model_dump_json()}".encode())
    fingerprint.update(file.data)
    return fingerprint.hexdigest()


def with_usage(store: Store, file: File, options: ReadOptions, grid: Grid | None = None) -> Store:
    """The store, with a `use` for each fetch, and each of a search's first `top` hits that the agent got."""
    store = replace(store, uses_logged=True, searches=None, fingerprint=log_fingerprint(store, file, options))
    grid = usage_grid(file, options) if grid is None else grid
    if grid is None or _is_empty(grid):
        empty = Notice("empty-log", "The log holds no search yet.")
        return replace(store, notices=(*store.notices, *(grid.notices if grid else ()), empty))
    hits, notices = _hits(grid, options)
    hits = _with_scopes(hits, store, grid)
    memories = store.records.select(IDENTITY)
    matched, strays = (hits.join(memories, IDENTITY, how, maintain_order="left") for how in ("semi", "anti"))
    if strays.height:
        examples = ", ".join(
            f"{shorten(id, 40)!r} ({grid.locate(index)}{f', user {scope!r}' if scope else ''})"
            for index, id, scope in strays.select("index", "id", "scope").head(_LISTED).iter_rows()
        )
        if matched.is_empty():
            mend = "Check that its ids and users are those of this store"
            raise UnusableLogError(file.name, f"no row matches a memory, starting with {examples}", mend)
        tally = f"{strays.height:,} of {count(hits.height, 'logged use')}"
        notices += (Notice("unmatched-uses", f"{tally} matched no memory, such as {examples}."),)
    store = replace(store, notices=store.notices + notices)
    store = _with_uses(store, matched.filter("fetched").with_columns(value=pl.lit(FETCHED)))
    return with_searches(store, matched.filter(~pl.col("fetched")).with_columns(estimated=False))


def with_searches(store: Store, hits: pl.DataFrame) -> Store:
    """`hits` has the columns of `SEARCH`, numbered in any way."""
    hits = hits.sort(pl.col("at").min().over("search"), "search", maintain_order=True)
    searches = hits.with_columns(search=pl.col("search").rle_id()).select(list(SEARCH)).cast(SEARCH)
    uses = searches.filter(~pl.col("hidden")).with_columns(value=pl.when("estimated").then(pl.lit(ESTIMATED)))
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


def _hits(grid: Grid, options: ReadOptions) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    """Each hit that counts, and each memory `fetched`, with its row's `index` and the columns of `SEARCH`."""
    id, at, ids, hidden, fetched = (
        log_column(grid, _NAMES[name]) for name in ("id", "at", "ids", "hidden", "fetched")
    )
    if is_row_a_memory := id is not None and id != ids:
        found = pl.select(
            pl.when((one := _text(grid, "id")).is_not_null()).then(pl.concat_list(one))
        ).to_series()
    elif ids or fetched:
        found = _lists(grid, ids)
    else:
        raise InputError(grid.file, "the log has no column for the memory id", _MEND)
    if at is None:
        raise InputError(grid.file, "the log has no column for the time", _MEND)
    times, _ = read_column("time", grid.cells[at], Spelling(options, at, grid.place))
    rows = pl.DataFrame(
        {"id": found, "at": times, **{name: _text(grid, name) for name in ("scope", "question", "request")}}
    ).with_row_index("index")
    is_bad = pl.col("id").is_null() | pl.col("at").is_null()
    bad, notices = rows.filter(is_bad)["index"], grid.notices

    def fault(index: int) -> InputError:
        if found[index] is None:
            return InputError(grid.place(index), "the use has no memory id", _MEND)
        if (cell := grid.cells[at][index]) is None:
            return InputError(grid.place(index), "the use has no time", _MEND)
        return unreadable("time", cell, at, grid.place(index))

    # Nobody is there to mend what `watch` wrote, and a pass must go on.
    if len(bad) and not (options.skip_bad_rows or hidden):
        raise fault(bad[0])
    if faults := [*grid.skipped, *map(fault, bad.head(20))][:20]:
        listed = "; ".join(f"{error.place}: {error.problem}" for error in faults)
        message = f"Skipped {count(len(bad) + len(grid.skipped), 'row')} of the log, starting with {listed}."
        notices += (Notice("skipped-uses", message),)
    rows, search = rows.filter(~is_bad), pl.col("index")
    if is_row_a_memory:
        # With a row for each memory, those of one question at one time are one search, and all count.
        is_named = pl.coalesce("request", "question").is_not_null()
        together = search.first().over(
            "scope", "question", "request", pl.when(pl.col("request").is_null()).then("at")
        )
        search = pl.when(is_named).then(together).otherwise(search)
    else:
        # Where each id has its own user, one that repeats is another memory.
        distinct = pl.when(_text(grid, "scopes").is_null()).then(found.list.unique(maintain_order=True))
        found = pl.select(distinct.otherwise(found).list.head(options.top or 1)).to_series()
    rows = rows.select("index", "at", "question", search=search)
    hits = _each_id(grid, found).join(rows, "index", maintain_order="left")
    hits = hits.filter(pl.int_range(pl.len()).over("search") < (options.top or hits.height))
    kept_back = _each_id(grid, _lists(grid, hidden), "hidden_scopes").unique().with_columns(hidden=True)
    hits = hits.join(kept_back, ["index", *IDENTITY], "left", nulls_equal=True, maintain_order="left")
    fetches = _each_id(grid, _lists(grid, fetched), None).join(rows, "index", maintain_order="left")
    both = pl.concat([hits, fetches.with_columns(fetched=True)], how="diagonal")
    return both.with_columns(pl.col("hidden", "fetched").fill_null(False)), notices


def _each_id(grid: Grid, ids: pl.Series, scopes: str | None = "scopes") -> pl.DataFrame:
    """Each `id` in these lists, with its row's `index`, and its `scope`: its own, else its row's."""
    rows = pl.DataFrame({"id": ids, "scope": _text(grid, "scope")}).with_row_index("index")
    named = rows.explode("id").drop_nulls("id")
    if not (column := scopes and log_column(grid, _NAMES[scopes])):
        return named
    own = pl.Series([cell and listed_scopes(cell) for cell in grid.cells[column]], dtype=pl.List(pl.String))
    own = own.gather(named["index"])
    scope = pl.lit(own).list.get(pl.int_range(pl.len()).over("index"), null_on_oob=True)
    return named.with_columns(scope=pl.when(own.is_null()).then("scope").otherwise(scope))


def _text(grid: Grid, name: str) -> pl.Series:
    return trimmed(_cells(grid, log_column(grid, _NAMES[name])))


def _cells(grid: Grid, column: str | None) -> pl.Series:
    return grid.cells[column] if column else pl.repeat(None, len(grid.cells), dtype=pl.String, eager=True)


def _lists(grid: Grid, column: str | None) -> pl.Series:
    """An empty cell is a search that found nothing."""
    cells = _cells(grid, column).fill_null("[]")
    odd = (~cells.str.contains(_PLAIN_LIST)).arg_true()
    tidied = [dump_json(listed_ids(cells[index], grid.place(index))) for index in odd]
    return cells.scatter(odd, tidied).str.json_decode(pl.List(pl.String))


def _with_scopes(hits: pl.DataFrame, store: Store, grid: Grid) -> pl.DataFrame:
    """The hits, each with its memory's own scope and id where the log tells which memory that is."""
    if list(store.scopes) == [""]:
        return hits.with_columns(scope=pl.lit(""))
    # An accent may be saved as one character or two.
    spelt = {normalize(form, scope): scope for scope in store.scopes for form in ("NFC", "NFD")}
    hits = hits.with_columns(
        pl.col("scope").replace({a: b for a, b in spelt.items() if a not in store.scopes})
    )
    memories, scope = store.records.select(IDENTITY), pl.col("scope")
    hits = _across_namespaces(hits, memories)
    unknown = hits.select(IDENTITY).unique().join(memories, IDENTITY, "anti")
    # A UUID names one memory, even under the name of the agent that searched across its users.
    if (unplaced := unknown.filter(scope.is_null() | _IS_UUID)).is_empty():
        return hits
    # It is the unscoped memory with its id, else the only one.
    owners = (
        memories.join(unplaced, "id", "semi")
        .group_by("id")
        .agg(owner=scope.min(), is_clear=(pl.len() == 1) | (scope.min() == ""))
    )
    # A person can add a missing column. Nobody can mend what `watch` wrote, so there it is a stray.
    if log_column(grid, _NAMES["hidden"]) is None:
        unclear = hits.filter(scope.is_null()).join(owners.filter(~pl.col("is_clear")), "id", "semi")
        if not unclear.is_empty():
            index, id = unclear.sort("index").select("index", "id").row(0)
            problem = f"the id {shorten(id, 40)!r} belongs to several users"
            raise InputError(grid.place(index), problem, "Give the use its user, in a column named scope")
    return _moved(hits, unplaced.join(owners.filter("is_clear"), "id").with_columns(own_id="id"))


def _across_namespaces(hits: pl.DataFrame, memories: pl.DataFrame) -> pl.DataFrame:
    """A search may name a namespace above its hit's, and grouping moves a memory to one above its own."""
    unknown = hits.select(IDENTITY).drop_nulls().unique().join(memories, on=IDENTITY, how="anti")
    if unknown.is_empty():
        return hits
    levels = pl.col("id").str.splitn("/", 2).struct
    own = {"owner": pl.col("scope"), "own_id": pl.col("id")}
    as_logged = pl.concat(
        [
            memories.select("id", path="scope", **own),
            memories.select(id=levels[1], path=pl.col("scope") + "." + levels[0], **own),
        ]
    ).join(unknown, "id", "semi")
    # Joined on every namespace above it too: on the key alone, users who share one would all be paired.
    path, depth = pl.col("path"), pl.col("depth")
    above = (
        as_logged.with_columns(path.str.split("."))
        .with_columns(depth=pl.int_ranges(1, path.list.len() + 1))
        .explode("depth")
        .with_columns(scope=path.list.head(depth).list.join("."), is_exact=depth == path.list.len())
    )
    is_exact = pl.col("is_exact")
    meant = unknown.join(above, IDENTITY).filter(is_exact == is_exact.any().over(IDENTITY))
    return _moved(hits, meant.unique(IDENTITY, keep="none"))


def _moved(hits: pl.DataFrame, moves: pl.DataFrame) -> pl.DataFrame:
    """`moves` gives the `owner` and `own_id` of the memory that a logged scope and id mean."""
    moves = moves.select(*IDENTITY, "owner", "own_id")
    hits = hits.join(moves, IDENTITY, "left", nulls_equal=True, maintain_order="left")
    hits = hits.with_columns(scope=pl.coalesce("owner", "scope"), id=pl.coalesce("own_id", "id"))
    return hits.drop("owner", "own_id")


_QUESTION_COLUMNS = {
    "text": QUESTION_NAMES,
    "ids": (*SEVERAL_IDS, *ONE_ID[:-1]),
    "scope": SCOPE_NAMES,
    "request": REQUEST_NAMES,
    "fetched": FETCHED_IDS,
    "scopes": HIT_SCOPES,
}
_QUESTION_MEND = "Give each row a question, its memory_ids and, with several users, a scope column"


def read_retrieval_log(file: File, options: ReadOptions | None = None) -> tuple[Exam, tuple[Notice, ...]]:
    """Each question needs every memory that reached its prompt, or the first `top`, and is not critical."""
    known = [*(name for names in _QUESTION_COLUMNS.values() for name in names), "id"]
    options = options or ReadOptions()
    if not file.data.strip():
        raise UnusableLogError(file.name, "the log is empty", "Let the agent search first")
    grid = log_grid(file, options, known, _QUESTION_MEND)
    text, ids, scope, request, fetched, scopes = (
        log_column(grid, names) for names in _QUESTION_COLUMNS.values()
    )
    ids = ids or log_column(grid, ["id"])
    if text is None or ids is None:
        missing = "memory ids" if text else "question"
        raise InputError(grid.file, f"the log has no column for the {missing}", _QUESTION_MEND)
    # With a row for each memory, the rows of one question make one sample and not several.
    row_per_memory = header_key(ids) in map(header_key, ONE_ID)
    asked: dict[tuple[str | None, str, object], list[str]] = {}
    for index, row in enumerate(grid.cells.iter_rows(named=True)):
        words, found = (row[text] or "").strip(), listed_ids(row[ids] or "", grid.place(index))
        if fetched and row[fetched] and not words:
            continue
        if found and not words:
            raise InputError(grid.place(index), "the row has no question", _QUESTION_MEND)
        whose = (row[scope] or "").strip() or None if scope else None
        occasion = (row[request] if request else None) or (None if row_per_memory else index)
        if not (scopes and row[scopes]):
            asked.setdefault((whose, words, occasion), []).extend(found)
            continue
        # A question has one user, so a search across several is a question for each.
        for id, owner in islice(zip(found, listed_scopes(row[scopes]), strict=False), options.top):
            asked.setdefault((owner, words, occasion), []).append(id)
    questions = [
        Question(
            id=f"log-{n}",
            scope=whose,
            text=words,
            needs=tuple((id,) for id in list(dict.fromkeys(found))[: options.top]),
            critical=False,
        )
        for n, ((whose, words, _), found) in enumerate(asked.items(), start=1)
        if found
    ]
    if not questions:
        raise UnusableLogError(grid.file, "no question in the log recalled a memory", _QUESTION_MEND)
    notices = [*grid.notices, Notice("log-omits-forgotten", OMITS_THE_FORGOTTEN)]
    if empty := len(asked) - len(questions):
        notices.append(
            Notice("nothing-recalled", f"Left out {count(empty, 'question')} that recalled nothing.")
        )
    return Exam.model_validate({"questions": questions, "name": file.name}), tuple(notices)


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
_MESSAGE_MEND = (
    "Give each row a time, a question or a role and content and, with several users, a scope column"
)


def read_messages(grid: Grid, store: Store, options: ReadOptions) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    """The user's turns: `search`, `scope`, `at`, `question`, the `turn`'s own id, and whether it `asks`."""
    at, scope, role, turn = (
        log_column(grid, names) for names in (TIME_NAMES, SCOPE_NAMES, ROLE_NAMES, ("message_id", "id"))
    )
    text = log_column(grid, (*QUESTION_NAMES, *CONTENT_NAMES))
    assert text is not None
    if scope is None and len(store.scopes) > 1:
        raise InputError(grid.file, "the log has no column for the user", _MESSAGE_MEND)
    is_one_user = scope is None or list(store.scopes) == [""]
    is_a_search = role is None and text == log_column(grid, ("question", "query", "question_text", "q"))
    words = pl.Series([cell and _words(cell) for cell in grid.cells[text]], dtype=pl.String)
    rows = pl.DataFrame({"question": trimmed(words)}).with_row_index("search")
    rows = rows.with_columns(
        scope=trimmed(grid.cells[scope]) if scope and not is_one_user else pl.lit(next(iter(store.scopes))),
        at=read_column("time", grid.cells[at], Spelling(options, at, grid.place))[0]
        if at
        else pl.lit(None, TIME),
        turn=trimmed(grid.cells[turn]) if turn else pl.lit(None, pl.String),
        asks=pl.col("question").str.contains(r"[?？؟]\s*$") | is_a_search,
        is_users=trimmed(grid.cells[role]).str.to_lowercase().is_in(_USERS) if role else True,
    )
    rows = rows.filter("is_users", pl.col("question").is_not_null()).drop("is_users")
    if rows.is_empty():
        raise InputError(
            grid.file, "the log has no question, and no message with the role user", _MESSAGE_MEND
        )
    bad = rows.filter(pl.col("at").is_null() & (at is not None))["search"]
    if at and len(bad) and not options.skip_bad_rows:
        if (cell := grid.cells[at][bad[0]]) is None:
            raise InputError(grid.place(bad[0]), "the message has no time", _MESSAGE_MEND)
        raise unreadable("time", cell, at, grid.place(bad[0]))
    if not (skipped := len(bad) + len(grid.skipped)):
        return rows, grid.notices
    first = grid.skipped[0].place if grid.skipped else grid.place(bad[0])
    notice = Notice("skipped-uses", f"Skipped {count(skipped, 'row')} of the log, starting with {first}.")
    return rows.filter(~pl.col("search").is_in(bad.implode())), (*grid.notices, notice)


def _words(cell: str) -> str:
    """Chat APIs may give a message as a list of parts, of which only some are text."""
    try:
        parts = json.loads(cell) if cell.startswith("[{") else None
    except (ValueError, RecursionError):
        parts = None
    if parts is None:
        return cell
    return " ".join(str(part["text"]) for part in parts if isinstance(part, dict) and "text" in part)
