"""Trains the small classifiers that judge fields and turns."""
