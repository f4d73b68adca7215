"""The review loop: verdicts, releases, expiry, wordings, and the page."""
