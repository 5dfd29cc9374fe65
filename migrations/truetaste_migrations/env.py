"""Run by Alembic, on the connection that `configure` hands it."""

from alembic import context

from truetaste.store.sql.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table="truetaste_version",
    render_as_batch=True,
)
context.run_migrations()
