"""Measures a model on labelled messages. It needs no torch."""
