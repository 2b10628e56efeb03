"""What the tests of live stores cannot arrange from outside."""

from contextlib import contextmanager
from dataclasses import replace

import sqlalchemy as sa


def small_batches(monkeypatch):
    """So that a few memories take several pages to read and several batches to mark."""
    for name in ("live._MARK_BATCH", "chroma._PAGE", "qdrant._PAGE"):
        monkeypatch.setattr(f"whyforget.sources.live.{name}", 2)


def as_if_on_a_server(qdrant):
    """A local client is then given the conditions that a server would be. Nothing connects."""
    qdrant._client.rest_uri = "http://127.0.0.1:6333"


@contextmanager
def dying(commit, die):
    """Calls `die` just before the workspace commits its ledger for the nth time."""
    left, is_writing = commit, False

    def listen(connection, cursor, statement, *_):
        nonlocal left, is_writing
        is_writing = is_writing or statement.startswith("INSERT INTO ledger")
        if statement == "COMMIT" and is_writing:
            left, is_writing = left - 1, False
            if not left:
                die()

    sa.event.listen(sa.engine.Engine, "before_cursor_execute", listen)
    try:
        yield
    finally:
        sa.event.remove(sa.engine.Engine, "before_cursor_execute", listen)


def rows_stored(workspace):
    """How many versions of records, and how many uses."""
    with workspace.database.reading() as connection:
        count = "SELECT (SELECT count(*) FROM versions), (SELECT count(*) FROM uses)"
        return tuple(connection.exec_driver_sql(count).one())


def choices_for_upload(path):
    """What the dashboard offers for an upload that it cannot read. AppTest cannot upload a file."""
    from whyforget import InputError, ReadOptions, load_store
    from whyforget.model.reading import Upload
    from whyforget_dashboard.read_choices import how_read

    upload = Upload(path.name, path.read_bytes())
    try:
        load_store(upload)
    except InputError as error:
        return how_read([upload], ReadOptions(), error).choices


def with_passes(status, ages):
    """The status as if its passes had run so long ago."""
    passes = tuple(status.now - age for age in ages)
    return replace(status, enforcement=replace(status.enforcement, passes=passes))
