"""What was served, and the sums that the dashboard reads."""
