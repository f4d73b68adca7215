"""From an event and its spans to the anonymized event."""
