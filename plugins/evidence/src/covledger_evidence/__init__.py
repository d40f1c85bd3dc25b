"""The `evidence` plugin."""
