"""The `graph` plugin."""
