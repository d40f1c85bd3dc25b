"""Reads covledger's public surface from the code, for the reference pages and the snapshots."""
