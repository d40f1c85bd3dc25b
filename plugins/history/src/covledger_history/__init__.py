"""The `history` plugin."""
