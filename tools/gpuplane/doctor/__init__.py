"""Holding the platform's declarations against what a cluster really has. No I/O of its own."""
