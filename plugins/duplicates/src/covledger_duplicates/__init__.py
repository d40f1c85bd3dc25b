"""The `duplicates` plugin."""
