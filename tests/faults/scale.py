"""How much of each check to run."""

import os

import pytest

FULL = os.environ.get("FAULTS") == "full"
SEED = int(os.environ.get("FAULTS_SEED", "0"))
full_only = pytest.mark.skipif(not FULL, reason="runs with FAULTS=full")
unhurried = pytest.mark.timeout(7200 if FULL else 180)
