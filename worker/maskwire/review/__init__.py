"""Human review: `queue` is what the workers do for it, and `page` what reviewers use."""
