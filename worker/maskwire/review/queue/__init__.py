"""What becomes of held events: first verdicts, releases, expiry and approved wordings."""
