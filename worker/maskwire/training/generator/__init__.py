"""Labelled messages made from wordings and random values."""
