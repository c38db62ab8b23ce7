"""`cost`: GPU hours and their price, read from Prometheus.

Start at `bill.py`. The queries come from `compile/monitoring/`, which also renders them as recording rules.
"""
