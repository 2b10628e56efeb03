"""Connections and transactions. Every write is one transaction, and writers take turns."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.engine import URL, Connection

from whyforget.model.errors import InputError, NotPurgedError
from whyforget.workspace.location import workspace_location
from whyforget.workspace.tables import LEDGER, REVISION, VERSION_TABLE, Row, insert_rows

QUOTING = {"versions": "record", "documents": "body", "ledger_details": "words", "snapshots": "notices"}
"""The column of each table that can hold a memory's words."""
PATIENCE_SECONDS = 10
_COLUMNS = f"""
    FROM (VALUES {", ".join(map(str, QUOTING.items()))}) AS quoting (tab, col)
    JOIN pg_class c ON c.oid = tab::regclass JOIN pg_attribute a ON attrelid = c.oid AND attname = col"""
_SAMPLED = f"""SELECT tab, col, pg_has_role(relowner, 'USAGE') AS owned {_COLUMNS} JOIN pg_stats s
    ON (quote_ident(schemaname)::regnamespace, tablename, s.attname) = (relnamespace, relname, a.attname)"""
_OWNS_DATABASE = "SELECT pg_has_role(datdba, 'USAGE') FROM pg_database WHERE datname = current_database()"


def stop_sampling(connection: Connection) -> None:
    """ANALYZE copies values into `pg_stats`. Only a table's owner can tell it not to."""
    query = f"SELECT tab, col {_COLUMNS} WHERE attstattarget IS DISTINCT FROM 0"
    for table, column in connection.exec_driver_sql(f"{query} AND pg_has_role(relowner, 'USAGE')").all():
        connection.exec_driver_sql(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")


def file_of(connection: Connection, table: str) -> int:
    """A number that changes when the table is rewritten."""
    return int(connection.exec_driver_sql(f"SELECT pg_relation_filenode('{table}')").scalar_one())


def purge_postgres(connection: Connection) -> tuple[str, str] | None:
    """With writers held off. Gives what is left and its mend, if anything is."""
    run = connection.exec_driver_sql
    tables = list(Row.metadata.tables)
    before = {table: file_of(connection, table) for table in tables}
    run(f"VACUUM FULL {', '.join(tables)}")  # it only warns of a table that this role does not own
    skipped = [table for table in tables if file_of(connection, table) == before[table]]
    stop_sampling(connection)
    for table, column, owned in run(_SAMPLED).all():
        if owned:  # an owner's one way to drop a column's statistics
            run(f"ALTER TABLE {table} ALTER {column} TYPE text")
    if run(_OWNS_DATABASE).scalar():
        run("VACUUM FULL pg_catalog.pg_statistic")
    if left := skipped or [row.tab for row in run(_SAMPLED)]:
        query = f"SELECT relowner::regrole::text FROM pg_class WHERE oid = '{left[0]}'::regclass"
        owner = run(query).scalar()
        return (
            "this role does not own the tables, so their dead rows and statistics may still hold the text",
            f"Have their owner, {owner}, run the same erase again: it runs VACUUM FULL and clears pg_stats",
        )
    for _ in range(PATIENCE_SECONDS):
        if not (held := _holding_dead_rows(connection)):
            return None
        time.sleep(1)
        run(f"VACUUM FULL {', '.join(held)}")
    return "an open transaction keeps the deleted rows", "When it has ended, run the same erase again"


def _holding_dead_rows(connection: Connection) -> list[str]:
    """A rewrite copies the dead rows that an older transaction could see, and its new index counts them."""
    query = """SELECT reltuples > (SELECT count(*) FROM {0})::real FROM pg_class
        JOIN pg_index ON oid = indexrelid WHERE indrelid = '{0}'::regclass AND indisprimary"""
    return [table for table in QUOTING if connection.exec_driver_sql(query.format(table)).scalar()]


_MIGRATIONS = Path(__file__).parent / "migrations"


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


WAIT_SECONDS = 300
_WRITER_LOCK = 0x77687966  # any number that every writer agrees on
_ROOM = "PRAGMA cache_size = -65536"  # KiB: memory keys are random, so a pass writes all over their indexes


def _url(location: str) -> URL:
    if "://" not in location:
        if (path := Path(location).expanduser()).is_dir():
            mend = f"Give `workspace` a file's path, such as {path / 'workspace.db'}"
            raise InputError(location, "this is a folder, and a workspace is a file", mend)
        return URL.create("sqlite", database=str(path))
    mend = "Give a SQLite file's path, or a URL such as postgresql://user@host/database"
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        raise InputError("`workspace`", "this is not a database URL", mend) from None
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "postgresql" and not (url.get_backend_name() == "sqlite" and url.database):
        raise InputError("`workspace`", f"a workspace cannot be kept in {url.drivername} like this", mend)
    return url


class Database:
    def __init__(self, location: str | Path | None) -> None:
        url = _url(workspace_location(location))
        self.file = Path(str(url.database)) if url.get_backend_name() == "sqlite" else None
        self.place = str(self.file or url.render_as_string(hide_password=True))
        self._copy: tuple[object, sa.Engine] | None = None
        waiting = {"timeout": WAIT_SECONDS} if self.file else {"connect_timeout": 15}
        try:
            # The drivers' own transactions are off: SQLite's would leave schema changes and reads outside.
            self._engine = sa.create_engine(
                url,
                poolclass=sa.NullPool,
                connect_args=waiting,
                isolation_level="AUTOCOMMIT",
                hide_parameters=True,
            )
        except (ImportError, sa.exc.NoSuchModuleError):
            mend = 'Install it with pip install ".[postgres]" in the whyforget checkout'
            raise InputError(self.place, "the PostgreSQL driver is missing", mend) from None

    @contextmanager
    def reading(self) -> Iterator[Connection | None]:
        """A consistent view, or None where there is no workspace yet. It creates nothing."""
        if self.file and not self.file.exists():
            yield None
            return
        begin = "BEGIN" if self.file else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        with self._transaction(begin) as connection:
            revision = self._revision(connection)
            if revision in (None, REVISION):
                yield connection if revision else None
                return
        if self._copy is None:
            with suppress(InputError), self.writing():
                pass  # an older workspace is migrated first, unless it is read-only or the disk is full
        with self._transaction(begin) as connection:
            if (revision := self._revision(connection)) == REVISION:
                self._copy = None
                yield connection
                return
            state = connection.scalar(sa.func.max(LEDGER.c.seq)), self.file and self.file.stat().st_mtime_ns
            if self._copy is None or self._copy[0] != state:
                self._copy = state, migrated_copy(connection, str(revision))
        with self._copy[1].connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        if self.file:
            self._create_file(self.file)
            begin = ["PRAGMA secure_delete = ON", "PRAGMA foreign_keys = ON", _ROOM, "BEGIN IMMEDIATE"]
        else:
            begin = ["BEGIN ISOLATION LEVEL READ COMMITTED", f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})"]
        with self._transaction(*begin) as connection:
            if (revision := self._revision(connection)) != REVISION:
                migrate(connection)
            if not self.file:
                stop_sampling(connection)
            yield connection
        if self.file and revision not in (None, REVISION):
            # The old tables' pages are zeroed already, so if this fails the file is only larger than need be.
            with suppress(InputError), self._connection() as connection:
                connection.exec_driver_sql("VACUUM")

    @contextmanager
    def claiming(self, name: str) -> Iterator[bool]:
        """Whether no other machine that shares the database holds this name. A file is not shared so."""
        if self.file:
            yield True
            return
        with self._connection() as connection:
            claim = sa.func.pg_try_advisory_lock(_WRITER_LOCK, sa.func.hashtext(name))
            yield bool(connection.scalar(sa.select(claim)))

    def purge(self) -> None:
        """Rewrite the storage, so that deleted rows are in no free page, statistics or write-ahead log."""
        mend = "The memory is erased, but its text may linger in free space. Run the same erase again"
        with self._connection(mend, NotPurgedError) as connection:
            left = None
            if self.file:
                connection.exec_driver_sql("VACUUM")
                if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                    problem = "another program keeps the write-ahead log from being emptied"
                    left = problem, "Close that program, and run the same erase again"
            else:
                connection.exec_driver_sql(f"SELECT pg_advisory_lock({_WRITER_LOCK})")
                left = purge_postgres(connection)
        if left:
            problem = f"the memory is erased, but the purge is incomplete: {left[0]}"
            raise NotPurgedError(self.place, problem, left[1])

    def _create_file(self, file: Path) -> None:
        try:
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch(mode=0o600)
        except OSError as error:
            problem = f"it cannot be made ({error.strerror})"
            raise InputError(self.place, problem, "Choose another `workspace`") from None

    @contextmanager
    def _connection(
        self,
        mend: str = "Check `workspace`. A write that fails leaves it as it was",
        fault: type[InputError] = InputError,
    ) -> Iterator[Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            problem = f"the workspace cannot be used ({str(error.orig).strip().splitlines()[0]})"
            raise fault(self.place, problem, mend) from error

    @contextmanager
    def _transaction(self, *begin: str) -> Iterator[Connection]:
        # On any error the connection closes uncommitted, which rolls everything back.
        with self._connection() as connection:
            for statement in begin:
                connection.exec_driver_sql(statement)
            yield connection
            connection.exec_driver_sql("COMMIT")

    def _revision(self, connection: Connection) -> str | None:
        tables = set(sa.inspect(connection).get_table_names())
        if VERSION_TABLE not in tables:
            if tables if self.file else tables & set(Row.metadata.tables):
                problem = "this database holds other tables and is not a workspace, so it was left untouched"
                raise InputError(self.place, problem, "Choose another `workspace`")
            return None
        revision = str(connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar())
        if not any(path.name.startswith(f"v{revision}_") for path in (_MIGRATIONS / "versions").iterdir()):
            problem = f"a newer whyforget wrote this workspace (version {revision}), so it was left untouched"
            raise InputError(self.place, problem, "Upgrade whyforget")
        return revision
