"""Tests that have stopped running, or never began."""
