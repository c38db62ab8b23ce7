"""Stage: from approved objects to files."""
