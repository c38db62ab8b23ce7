"""What the commands do: each operation composes the stages."""
