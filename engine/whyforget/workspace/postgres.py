"""Where PostgreSQL keeps deleted text: the planner's statistics and dead rows. Clearing and checking both."""

import time

from sqlalchemy.engine import Connection

from whyforget.workspace.tables import Row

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


def purge(connection: Connection) -> tuple[str, str] | None:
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
        owner = run(
            f"SELECT relowner::regrole::text FROM pg_class WHERE oid = '{left[0]}'::regclass"
        ).scalar()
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
