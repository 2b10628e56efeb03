from alembic import context

from whyforget.workspace.tables import VERSION_TABLE, Row

# The caller's transaction holds the whole migration, so a failure leaves the old version whole.
context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Row.metadata,
    version_table=VERSION_TABLE,
    render_as_batch=True,
)
context.run_migrations()
