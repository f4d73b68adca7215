"""The one route from events or records to results. It knows nothing of Kafka."""
