"""Between bytes and events."""
