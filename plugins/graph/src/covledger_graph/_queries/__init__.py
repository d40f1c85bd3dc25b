"""Answering from the stored snapshots."""
