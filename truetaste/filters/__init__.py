"""Conditions on items' attributes: their syntax, and their evaluation over columns in memory."""
