"""Store the model in pieces, and give the database an identity.

The model is derived, so it is dropped here and refitted at the next start.
"""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute("UPDATE models SET data = ''")  # frees its space
    op.drop_column("models", "data")
    op.create_table(
        "model_pieces",
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    if op.get_context().dialect.name == "postgresql":
        # Floats hardly compress, and trying is slow.
        op.execute("ALTER TABLE model_pieces ALTER data SET STORAGE EXTERNAL")
    op.execute(f"INSERT INTO counters (name, value) VALUES ('identity', {secrets.randbits(62)})")
