"""Trains and exports Maskwire's own model."""
