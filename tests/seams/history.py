"""What tests of the workspace cannot arrange from outside: smaller limits, and the ways of older releases."""

import json
from dataclasses import replace

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from whyforget.history.case import Case
from whyforget.sources.saved import Saved
from whyforget.workspace import database, documents, following, ledger, seals, snapshots, tables


def small_pages(patch, entries):
    patch.setattr(ledger, "PAGE", entries)


def purge_waits(patch, seconds):
    patch.setattr(database, "PATIENCE_SECONDS", seconds)


def loading_every_snapshot(patch):
    """The plain way to a saved store's past, which the quick way must agree with."""
    patch.setattr(Saved, "case", lambda saved, _, ledger, prepare: Case(saved.exports(), ledger, prepare))


def first_tables(connection):
    database.migrate(connection, "0001")


def differences_from_the_models(connection):
    context = MigrationContext.configure(connection, opts={"version_table": tables.VERSION_TABLE})
    return compare_metadata(context, tables.Row.metadata)


def before_ids_were_followed(patch):
    patch.setattr(following, "aligned_ids", lambda *_: {})


def before_seals(patch):
    """Imports then did not name their exam either."""
    save = documents.save_exam
    patch.setattr(seals, "SEALING", ())
    patch.setattr(documents, "save_exam", lambda *given: save(*given) and {})


def before_dates_were_doubted(patch):
    """A date in the future, or a recorded action, moved the store's date, and a pass did not say so."""
    load = snapshots.load
    patch.setattr(snapshots, "load", lambda *given: replace(load(*given), recorded=0, read_at=None))
    patch.setattr(
        ledger, "dump_json", lambda said: json.dumps({k: said[k] for k in said if k != "actions_age"})
    )
