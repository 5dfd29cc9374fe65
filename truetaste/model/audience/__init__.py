"""The closed loop: what became of the lists that were served, and what follows from it."""
