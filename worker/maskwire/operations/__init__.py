"""What an engineer asks of a live set-up: `maskwire status`, `check` and `inspect`."""
