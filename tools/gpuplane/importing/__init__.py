"""Turning a cluster's own Kueue objects into sources, with an account of all that differs."""
