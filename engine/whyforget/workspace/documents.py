"""A store's policies and exams, each saved as numbered versions of TOML."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.workspace import seals, withdrawals
from whyforget.workspace.seals import Sealed
from whyforget.workspace.tables import DOCUMENTS, StoreRow


def _newest(store: StoreRow, kind: str) -> sa.Select[Any]:
    query = sa.select(DOCUMENTS.c.version, DOCUMENTS.c.body).order_by(DOCUMENTS.c.version.desc()).limit(1)
    return query.where(DOCUMENTS.c.store_key == store.key, DOCUMENTS.c.kind == kind)


def current(
    connection: Connection, store: StoreRow, kind: str, version: int | None = None
) -> sa.Row[Any] | None:
    """That version, or the newest that was not withdrawn with a snapshot."""
    gone = withdrawals.exams(connection, store) if kind == "exam" else ()
    wanted = DOCUMENTS.c.version.not_in(gone) if version is None else DOCUMENTS.c.version == version
    return connection.execute(_newest(store, kind).where(wanted)).first()


def text(connection: Connection, store: StoreRow, kind: str, version: int | None = None) -> str | None:
    row = current(connection, store, kind, version)
    return None if row is None else str(row.body)


def save(connection: Connection, store: StoreRow, kind: str, body: str) -> int:
    """Gives its version, which is the last one's if nothing has changed."""
    last = connection.execute(_newest(store, kind)).first()
    version, saved = (last.version, last.body) if last else (0, None)
    if saved != body or text(connection, store, kind) != body:
        version += 1
        connection.execute(
            DOCUMENTS.insert().values(store_key=store.key, kind=kind, version=version, body=body)
        )
        seals.wrote(connection, Sealed(store.key, kind, version))
    return int(version)
