"""The first workspace."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _key(name: str, kind: Any, *references: str) -> sa.Column[Any]:
    return sa.Column(name, kind, *map(sa.ForeignKey, references), primary_key=True, autoincrement=False)


def _store() -> sa.Column[Any]:
    return sa.Column("store_key", sa.String, sa.ForeignKey("stores.key"), nullable=False)


def upgrade() -> None:
    name = sa.Column("name", sa.String, nullable=False, unique=True)
    op.create_table("stores", _key("key", sa.String), name, *_required(sa.String, "secret"))
    op.create_table(
        "snapshots",
        _key("id", sa.Integer),
        _store(),
        *_required(sa.Integer, "number"),
        *_required(sa.String, "taken_at", "imported_at", "format", "default_as_of"),
        *_required(sa.Boolean, "uses_logged"),
        *_required(sa.Text, "notices"),
    )
    own_column = {"records": _required(sa.Text, "record")[0], "usage": sa.Column("at", sa.String)}
    for table, own in own_column.items():
        place = (_key("snapshot_id", sa.Integer, "snapshots.id"), _key("number", sa.Integer))
        op.create_table(table, *place, *_required(sa.String, "scope", "memory_id"), own)
    op.create_table(
        "documents",
        _key("store_key", sa.String, "stores.key"),
        _key("kind", sa.String),
        _key("version", sa.Integer),
        *_required(sa.Text, "body"),
    )
    op.create_table(
        "ledger",
        _key("seq", sa.Integer),
        *_required(sa.Integer, "version"),
        *_required(sa.String, "at", "actor", "kind"),
        sa.Column("store_key", sa.String, nullable=False, index=True),
        sa.Column("memory_key", sa.String, index=True),
        *_required(sa.Text, "facts"),
        sa.Column("commitment", sa.String),
        *_required(sa.String, "previous", "hash"),
    )
    op.create_table(
        "ledger_details", _key("seq", sa.Integer), *_required(sa.String, "salt"), *_required(sa.Text, "words")
    )
    op.create_table(
        "memory_keys", _key("key", sa.String), _store(), *_required(sa.String, "scope", "memory_id")
    )
    op.create_table(
        "tombstones",
        _key("digest", sa.String),
        *_required(sa.String, "salt"),
        *_required(sa.Integer, "length"),
        *_required(sa.String, "store_key", "scope", "memory_id"),
    )
