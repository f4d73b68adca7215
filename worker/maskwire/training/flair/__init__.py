"""Trains Flair taggers and their embeddings."""
