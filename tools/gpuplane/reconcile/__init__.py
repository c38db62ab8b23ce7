"""Comparing published objects with live ones, and ordering what would make them agree. No I/O."""
