"""Keep lapsed incidents and unsent alerts, and say what each incident is about."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("incidents", sa.Column("lapsed_at", sa.Double()))
    op.add_column("incidents", sa.Column("fitted_verdict", sa.Text()))
    op.add_column("incidents", sa.Column("alert_due", sa.Double()))
    op.add_column(
        "incidents", sa.Column("alert_attempts", sa.Integer(), nullable=False, server_default="0")
    )
    op.create_index("ix_incidents_alert_due", "incidents", ["alert_due"])
    op.execute("UPDATE incidents SET fitted_verdict = verdict")
    incidents = sa.table("incidents", sa.column("id"), sa.column("finding", sa.JSON()))
    connection = op.get_bind()
    for incident_id in connection.scalars(sa.select(incidents.c.id)).all():
        this = incidents.c.id == incident_id
        finding = connection.execute(sa.select(incidents.c.finding).where(this)).scalar_one()
        about = "clicks" if " events " in finding["chart"].get("title", "") else "ratings"
        connection.execute(
            incidents.update().where(this).values(finding=finding | {"about": about})
        )
