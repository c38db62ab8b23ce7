"""Stage: what the difference between two builds does."""
