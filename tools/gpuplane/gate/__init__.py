"""Stage: judging rendered objects."""
