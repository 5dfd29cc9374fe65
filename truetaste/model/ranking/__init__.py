"""From profiles to lists: scoring, exploration, explanations and regret."""
