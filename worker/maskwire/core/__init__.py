"""The words that every package shares: errors, labels, spans, values and records."""
