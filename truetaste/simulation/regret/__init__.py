"""True regret: worlds whose ratings are known, attacks within an account, and bandit peers."""
