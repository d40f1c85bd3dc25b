"""The operator's defaults for a new project's policy."""

from typing import Any

from covledger.api import Setting

DEFAULTS: tuple[Setting[Any], ...] = (
    Setting("compaction_enabled", "Whether the daemon compacts in the background.", True),
    Setting("compaction_after_days", "The age at which a snapshot is compacted.", 30, 1, 36500),
    Setting("compaction_interval_seconds", "The time between background passes.", 3600, 1, 86400),
    Setting("compaction_batch_size", "The most snapshots in one pass.", 100, 1, 10_000),
)
