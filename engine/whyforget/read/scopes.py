"""Scopes that may be one user: namespaces nested in one another, and names spelt in two ways."""

import re

import polars as pl

from whyforget.model.errors import InputError, Notice
from whyforget.model.reading import ReadOptions
from whyforget.model.record import IDENTITY
from whyforget.model.text import count, quote
from whyforget.read.rows import with_metadata_key

ABOUT_SCOPES = ("nested-namespaces", "similar-scopes")
_LEVEL = re.compile(r"[^./]+")
_HOLDS_USERS = re.compile(r"(?i)memory|memories|(user|actor|customer|agent)s?")
KIND_OF_MEMORY = re.compile(
    r"(?i)(user_?)?(memory|memories|summary|summaries|semantic|episodic|procedural|(short|long)_?term"
    r"|(episode|fact|preference|pref|profile|note|event|instruction|triple|reflection|rule|goal|insight)s?)"
)


def with_scopes_checked(
    file: str, records: pl.DataFrame, options: ReadOptions
) -> tuple[pl.DataFrame, tuple[Notice, ...]]:
    scopes = records["scope"].unique(maintain_order=True)
    if not options.group_namespaces:
        return records, scope_notices(scopes)
    users = _users(scopes)
    return _grouped(file, records, users) if users else records, _spelt_alike(scopes)


def scope_notices(scopes: pl.Series) -> tuple[Notice, ...]:
    """For distinct scopes, in order of first appearance. Their kinds are `ABOUT_SCOPES`."""
    users, notices = _users(scopes), _spelt_alike(scopes)
    first: dict[str, str] = {}
    for scope in scopes if users else ():
        if (other := first.setdefault(users.get(scope, scope), scope)) != scope:
            message = (
                f"Namespaces such as {quote(other)} and {quote(scope)} seem to be one user's, yet each has"
                " its own cap. Join them with `group_namespaces=True`."
            )
            return (*notices, Notice("nested-namespaces", message))
    return notices


def _users(scopes: pl.Series) -> dict[str, str]:
    """From each nested namespace to the one that names its user."""
    if not scopes.str.contains("[./]").any():
        return {}
    levels = {scope: list(_LEVEL.finditer(scope)) for scope in scopes}
    roots: dict[str, str] = {}
    for scope, parts in levels.items():
        named = (part for part in reversed(parts) if not _is_generic(part[0]))
        if last := next(named, None):
            root = scope[: last.end()]
            roots[root] = scope if last is parts[-1] else roots.get(root, root)
    users = {}
    for scope, parts in levels.items():
        # Whatever stands above a list of users, or inside an e-mail address, is no user.
        starts = [
            at
            for at, part in enumerate(parts)
            if "@" in part[0]
            or (at and _HOLDS_USERS.fullmatch(parts[at - 1][0]) and not _is_generic(part[0]))
        ]
        above = (scope[: part.end()] for part in parts[max(starts, default=0) :])
        if (user := next((roots[root] for root in above if root in roots), scope)) != scope:
            users[scope] = user
    return users


def _is_generic(level: str) -> bool:
    return bool(KIND_OF_MEMORY.fullmatch(level) or _HOLDS_USERS.fullmatch(level))


def _grouped(file: str, records: pl.DataFrame, users: dict[str, str]) -> pl.DataFrame:
    """A key is unique only in its namespace, so a nested one takes the levels below its user."""
    below = {scope: scope[len(user.rstrip("./")) :].strip("./") + "/" for scope, user in users.items()}
    prefix = pl.col("scope").replace_strict(below, default="", return_dtype=pl.String)
    namespace = records.select(pl.when(prefix != "").then("scope")).to_series()
    grouped = with_new_ids(records, records.select(*IDENTITY, new=prefix + pl.col("id"))).with_columns(
        pl.col("scope").replace(users), with_metadata_key(records["metadata"], "namespace", namespace)
    )
    if (twice := grouped.filter(grouped.select(IDENTITY).is_duplicated())).height:
        problem = f"once grouped, two memories would have the id {twice['id'][0]!r}"
        raise InputError(file, problem, "Rename one, or leave out `group_namespaces`")
    return grouped


def with_new_ids(records: pl.DataFrame, moves: pl.DataFrame) -> pl.DataFrame:
    """With the `new` id of each scope and id in `moves`, wherever a record names it."""
    cited = records.select("scope", "derived_from").with_row_index("row").explode("derived_from")
    cited = cited.with_columns(new_ids(cited, "derived_from", moves))
    sources = cited.group_by("row").agg(pl.col("derived_from").drop_nulls()).sort("row")["derived_from"]
    return records.with_columns(
        new_ids(records, "id", moves),
        new_ids(records, "superseded_by", moves),
        pl.when(pl.col("derived_from").list.len() > 0).then(sources).otherwise("derived_from"),
    )


def new_ids(rows: pl.DataFrame, column: str, moves: pl.DataFrame) -> pl.Series:
    found = rows.select("scope", id=column).join(moves, IDENTITY, "left", maintain_order="left")
    return found["new"].fill_null(found["id"]).alias(column)


def _spelt_alike(scopes: pl.Series) -> tuple[Notice, ...]:
    key = pl.col("scope").str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\s\p{Cf}]", "")
    spellings = scopes.to_frame().group_by(key.alias("key"), maintain_order=True).agg("scope")["scope"]
    alike = spellings.filter(spellings.list.len() > 1)
    if alike.is_empty():
        return ()
    one, other = alike[0][:2]
    more = f", as do those of {count(len(alike) - 1, 'more name')}" if len(alike) > 1 else ""
    message = (
        f"The users {quote(one)} and {quote(other)} differ only in letter case or spacing{more}."
        " Each counts as a user with its own cap; if they are one, spell them alike in the file."
    )
    return (Notice("similar-scopes", message),)
