"""Runs at the start of every Python process under a watched run, of any version, and then steps aside."""

import os
import sys

if sys.version_info >= (3, 7) and os.environ.get("COVLEDGER_LOOKUPS"):
    import covledger_lookups

    covledger_lookups.start(os.environ["COVLEDGER_LOOKUPS"])

# This module hides the next of its name, which must still run and keep that name.
_ours, _here = sys.modules.pop(__name__), os.path.dirname(__file__)
sys.path[:] = [entry for entry in sys.path if entry != _here]
try:
    __import__(__name__)
except ImportError as error:
    if getattr(error, "name", __name__) != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _ours)
