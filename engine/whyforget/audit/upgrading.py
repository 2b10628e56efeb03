"""Bringing an older workspace's tables up to date: in place, or in a copy if it cannot be written."""

from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from whyforget.audit.bulk import insert_rows
from whyforget.audit.tables import VERSION_TABLE

_MIGRATIONS = Path(__file__).parent / "migrations"


def is_known(revision: str) -> bool:
    return any(path.name.startswith(f"v{revision}_") for path in (_MIGRATIONS / "versions").iterdir())


def migrate(connection: Connection, revision: str = "head") -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, revision)


def migrated_copy(source: Connection, revision: str) -> sa.Engine:
    """In memory only, since a file would be a copy that no erasure reaches."""
    engine = sa.create_engine(
        "sqlite://", poolclass=sa.StaticPool, connect_args={"check_same_thread": False}, hide_parameters=True
    )
    with engine.begin() as copy:
        copy.exec_driver_sql("PRAGMA temp_store = MEMORY")
        migrate(copy, revision)
        (tables := sa.MetaData()).reflect(copy)
        for table in tables.sorted_tables:
            if table.name != VERSION_TABLE:
                for rows in source.execute(sa.select(table)).partitions(10_000):
                    insert_rows(copy, table, list(map(tuple, rows)))
        migrate(copy)
        copy.exec_driver_sql("PRAGMA query_only = ON")
    return engine
