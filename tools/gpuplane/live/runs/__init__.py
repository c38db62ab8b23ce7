"""The commands that act on runs.

For `run`, start at `submit.py`: `draft.py` makes the Component, and `code.py`, `code_secrets.py` and `code_volume.py`
ship its code. `cleanup.py` deletes what has expired. `target.py` finds the run that `logs` (`follow.py`), `cancel` and
`shell` act on. `runs` (`listing.py`), `rerun`, `rerun --failed` (`failed_trials.py`) and `retire` have a module each.
"""
