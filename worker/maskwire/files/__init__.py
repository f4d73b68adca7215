"""Files of events, for trying a policy."""
