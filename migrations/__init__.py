"""Alembic migrations of the SQL record."""
