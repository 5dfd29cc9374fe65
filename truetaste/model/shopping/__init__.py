"""What a shop's lists need beside taste: trends, items bought together, and repeat purchases."""
