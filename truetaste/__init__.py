"""TrueTaste: a recommender that learns what people really like when some ratings are fake."""
