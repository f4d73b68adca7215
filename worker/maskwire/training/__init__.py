"""Corpora, recipes, evaluation and export. The worker never imports this package."""
