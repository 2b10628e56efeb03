"""Snapshots share their records and uses. Each can be written out again byte for byte, so its seal holds."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from whyforget.workspace import contents
from whyforget.workspace.tables import read_frame

revision = "0002"
down_revision = "0001"

_GRANTS = """SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_class, aclexplode(relacl) WHERE oid = 'records'::regclass"""
_OWNER = "SELECT relowner::regrole::text FROM pg_class WHERE oid = 'records'::regclass"


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _shared(name: str, *own: sa.Column[Any]) -> None:
    id = sa.Column("id", sa.Integer, primary_key=True, autoincrement=False)
    op.create_table(name, id, *_required(sa.String, "store_key", "scope", "memory_id"), *own)


def upgrade() -> None:
    _shared("versions", *_required(sa.Text, "record", "stood"))
    op.create_index("ix_versions_user", "versions", ["store_key", "scope"])
    op.create_index("ix_versions_memory", "versions", ["memory_id"], postgresql_using="hash")
    _shared("uses", sa.Column("at", sa.String))
    op.create_table(
        "listings",
        sa.Column("snapshot_id", sa.Integer, primary_key=True, autoincrement=False),
        *_required(sa.String, "store_key"),
        *_required(sa.Integer, "memories"),
        *_required(sa.LargeBinary, "versions", "numbers", "positions", "ids", "uses", "use_numbers"),
    )
    op.drop_index("ix_ledger_store_key", "ledger")
    op.create_index("ix_ledger_kind", "ledger", ["kind", "store_key", "seq"])
    connection = op.get_bind()
    old = [sa.Table(name, sa.MetaData(), autoload_with=connection) for name in ("records", "usage")]
    snapshots = connection.exec_driver_sql("SELECT id, store_key, format FROM snapshots ORDER BY id").all()
    for id, store_key, format in snapshots:
        queries = (sa.select(*list(each.c)[1:]).filter_by(snapshot_id=id).order_by("number") for each in old)
        # If a later revision changes what `add` writes, copy today's `add` into this file first.
        contents.add(connection, store_key, id, str(format), *(read_frame(connection, q) for q in queries))
    if connection.dialect.name == "postgresql":
        _hand_on_rights(connection)
    for table in old:
        op.drop_table(table.name)


def _hand_on_rights(connection: sa.Connection) -> None:
    """Whoever could use the old tables can use the new."""
    run = connection.exec_driver_sql
    for table in ("versions", "uses", "listings"):
        run(f"ALTER TABLE {table} OWNER TO {run(_OWNER).scalar()}")
        for right, role in run(_GRANTS).all():
            run(f"GRANT {right} ON {table} TO {role}")
