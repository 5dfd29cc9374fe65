"""Campaigns and hijacks as an operator sees them, from one scan to the next."""
