"""Keeping a snapshot of the graph for each commit."""
