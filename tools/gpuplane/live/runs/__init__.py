"""The commands that act on one run: `rerun`, `rerun --failed` and `retire`, a module each."""
