"""The `rules` plugin."""
