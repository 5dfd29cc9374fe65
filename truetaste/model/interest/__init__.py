"""Interest: whether a user would engage with an item at all."""
