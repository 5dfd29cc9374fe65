"""What API processes and workers both hold in memory: the catalogue, model and tastes."""
