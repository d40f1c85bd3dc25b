"""Runs at the start of every Python process under a test run, of any version, and then steps aside."""

import os
import sys

if sys.version_info >= (3, 9):  # noqa: UP036
    import covledger_bytecode

    covledger_bytecode.reuse()

# This module hides the environment's own, which must still run and keep its name.
_ours, _here = sys.modules.pop(__name__), os.path.dirname(__file__)
_place = sys.path.index(_here)
sys.path[:] = [entry for entry in sys.path if entry != _here]
try:
    __import__(__name__)
except ImportError as error:
    if getattr(error, "name", __name__) != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _ours)
    sys.path.insert(_place, _here)
    if sys.version_info >= (3, 9) and os.environ.get("COVLEDGER_TRACE"):
        import covledger_trace

        covledger_trace.start(os.environ["COVLEDGER_TRACE"])
    elif sys.version_info >= (3, 9) and os.environ.get("COVLEDGER_TRIAL"):
        import covledger_trial

        covledger_trial.join(os.environ["COVLEDGER_TRIAL"])
    elif sys.version_info >= (3, 9) and os.environ.get("COVLEDGER_MEASURE"):
        import covledger_measure

        covledger_measure.start(os.environ["COVLEDGER_MEASURE"])
