"""Kills, full disks, damage, bad input and load. docs/contributing/faults.md says how to run them at full size."""
