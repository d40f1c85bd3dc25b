"""The `compaction` plugin."""
