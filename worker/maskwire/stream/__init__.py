"""The consumer loop: assignments, micro-batches and commits. What a batch means is up to a handler."""
