"""The third stage: checks rendered objects, and reports findings. It changes nothing.

Each module is one check. Start at `admission.py`, which refuses work that could never be admitted.
"""
