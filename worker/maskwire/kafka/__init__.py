"""Kafka's clients, topics, offsets and errors."""
