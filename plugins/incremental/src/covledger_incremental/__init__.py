"""The `incremental` plugin."""
