"""Measures of votes and accounts, on which the detectors rest."""
