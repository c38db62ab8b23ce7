"""Stage: from a source tree to checked documents."""
