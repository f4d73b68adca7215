"""The consumer group, micro-batches and the transaction."""
