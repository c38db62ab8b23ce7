"""Renders Prometheus's recording rules and alerts, and the Grafana dashboard.

Start at `objects.py`.
"""
