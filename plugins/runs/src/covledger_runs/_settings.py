"""How much of the ended runs is kept."""

from covledger.api import Setting

RETENTION = Setting("run_retention", "Ended runs kept for each command.", 100, 1, 100_000)
LOG_MAX_BYTES = Setting("run_log_max_bytes", "What is kept of each of a run's two streams.", 10 << 20, 1024, 1 << 30)
