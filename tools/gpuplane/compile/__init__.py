"""The second stage: turns documents into Kubernetes objects.

A component goes through `contracts.py`, `placement.py`, `templates.py` and `stamp.py`. The platform's own
objects come from `tenancy.py`, `queues.py`, `argocd.py` and `operators.py`.
"""
