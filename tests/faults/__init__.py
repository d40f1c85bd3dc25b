"""Kills, full disks, damage, bad input and load. docs/faults.md says how to run them at full size."""
