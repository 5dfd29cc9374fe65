"""Connections, the schema, and statements that suit both databases."""
