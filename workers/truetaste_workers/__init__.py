"""The background work: learning tastes, refitting items and judging served lists."""
