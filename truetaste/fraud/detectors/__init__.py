"""Each finds one kind of suspect group of votes."""
