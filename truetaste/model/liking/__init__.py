"""Liking: how a user would rate an item."""
