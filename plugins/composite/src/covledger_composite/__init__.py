"""The `composite` plugin."""
