"""Recipes and the training of models. The worker never imports this package."""
