"""Clients for a Kubernetes API server and for Prometheus.

Start at `connections.py`, and then `client.py`.
"""
