"""What an on-call engineer asks of a running set-up: `maskwire status` and `maskwire check`."""
