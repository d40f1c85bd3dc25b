"""Compaction's figures as text."""

from collections.abc import Iterator

from covledger.api import Line, Styled, plural
from covledger_compaction_api import CompactionHealth, CompactionPass

_SMALL = " There was too little to repack to outweigh the tables' own blocks."


def size(count: int) -> str:
    scale, unit = next((u for u in ((10**9, "GB"), (10**6, "MB"), (1000, "kB")) if abs(count) >= u[0]), (1, ""))
    return f"{count / scale:.1f} {unit}" if unit else plural(count, "byte")


def describe_pass(figures: CompactionPass) -> str:
    done, saved = plural(figures.compacted_snapshots, "snapshot"), figures.saved_bytes
    if figures.status == "running":
        return f"{done} compacted so far. The pass goes on in the daemon; `covledger compaction` shows how it ends."
    if figures.error:
        return f"failed after {done}. {figures.error}"
    if not saved:
        return f"{done} compacted; the store stays at {size(figures.compressed_bytes)}."
    change = f"{saved:,} bytes saved, {saved / figures.original_bytes:.0%}" if saved > 0 else f"{-saved:,} bytes more"
    sizes = f"from {size(figures.original_bytes)} to {size(figures.compressed_bytes)}"
    why = _SMALL if figures.rewritten else " The space is returned once there is enough of it."
    return f"{done} compacted; the store went {sizes} ({change}).{why * (saved < 0)}"


def _saving(count: int) -> str:
    return f"{size(count)} saved" if count >= 0 else f"nothing saved yet ({size(-count)} added)"


def describe_health(health: CompactionHealth) -> Iterator[Line]:
    counts = f"{health.compacted_snapshots} compacted, {health.eligible_snapshots} eligible"
    if (detail := health.detail) is None:
        if health.compacted_snapshots or health.eligible_snapshots:
            yield Styled("dim", f"Compaction: {counts}, {_saving(health.saved_bytes)}.")
        return
    policy = detail.policy
    yield (
        f"Background compaction is {'on' if policy.compaction_enabled else 'off'}: snapshots older than "
        f"{plural(policy.compaction_after_days, 'day')}, up to {policy.compaction_batch_size} every "
        f"{policy.compaction_interval_seconds} s."
    )
    yield (
        f"Snapshots: {health.compacted_snapshots} compacted, {detail.relational_snapshots} not "
        f"({health.eligible_snapshots} eligible, {detail.protected_snapshots} protected)."
    )
    yield f"Store: {size(detail.compressed_bytes)}; {_saving(health.saved_bytes)}."
    if last := detail.last_pass:
        yield Styled("warn" if last.error else "dim", f"Last pass ({last.trigger}, {last.at}): {describe_pass(last)}")
    yield from (Styled("bad", f"The store is inconsistent: {problem}.") for problem in detail.inventory_problems)
