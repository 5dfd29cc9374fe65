"""From suspect groups to campaigns, trust and influence."""
