"""The third stage: checks rendered objects, and reports findings. It changes nothing.

Each module checks one subject. Start at `admission.py`, which refuses work that could never be admitted.
"""
