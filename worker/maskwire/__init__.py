"""Removes personal data from message events."""
