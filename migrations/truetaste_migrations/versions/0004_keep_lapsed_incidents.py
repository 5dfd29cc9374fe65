"""Keep an incident that lapses, and say of each whether it is about ratings or clicks."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("incidents", sa.Column("lapsed_at", sa.Double()))
    op.add_column("incidents", sa.Column("fitted_verdict", sa.Text()))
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
