"""`cost` reads GPU hours from Prometheus, and prices them.

Start at `bill.py`. The queries come from `compile/monitoring/`, which also renders them as recording rules.
"""
