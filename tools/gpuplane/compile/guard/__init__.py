"""Renders the guard: a stock OPA that puts what members send to the cluster before the repository's policies.

Start at `objects.py`. `files.py` has what OPA loads, and `rights.py` what `submit` grants. Of the Rego, `review.rego`
answers the API server, `defaults.rego` completes what other tools send, and `sizes.rego` and `changes.rego` check what
the gate's policies never see.
"""
