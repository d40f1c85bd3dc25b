"""The selected snapshots in place of the base, rather than added to it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Literal

from ._facts import Facts

Category = Literal["regressed", "newly_covered", "added", "removed", "not_observed", "hit_count_only"]
FAMILIES = ("lines", "branches", "functions", "regions")
_NOTHING = Facts({})


def classify(base: Facts | None, current: Facts | None, *, complete: bool) -> list[Mapping[Category, list[Any]]]:
    """For each family, the identities that differ. Both sides are in the same text's lines."""
    old, new = base or _NOTHING, current or _NOTHING
    unnamed = old.counted.keys() | new.counted.keys()
    pairs: list[tuple[Any, Any]] = [
        (old.lines, current and new.lines),
        (_arms(old, unnamed), _arms(new, unnamed)),
        (old.functions, new.functions),
        (old.regions, new.regions),
    ]
    # What a report does not measure at all, it cannot show to be lost.
    return [_classify(was or {}, now or {}, complete and now is not None and not new.incomplete) for was, now in pairs]


def _arms(facts: Facts, unnamed: set[int]) -> Mapping[tuple[int, object], int] | None:
    if facts.branches is None:
        return None
    counts = facts.arms() if unnamed else {}
    numbered = {(n, arm): int(arm < counts[n][0]) for n in unnamed & counts.keys() for arm in range(counts[n][1])}
    named: dict[tuple[int, object], int] = {key: hits for key, hits in facts.branches.items() if key[0] not in unnamed}
    return named | numbered


def _classify(old: Mapping[Any, int], new: Mapping[Any, int], complete: bool) -> Mapping[Category, list[Any]]:
    found = defaultdict[Category, list[Any]](list)
    if old == new:
        return found
    for key, was in old.items():
        now = new.get(key)
        if now is None and complete:
            found["removed"].append(key)
        elif now is None or now <= 0:
            if was > 0:
                found["regressed" if complete and now == 0 else "not_observed"].append(key)
        elif now != was:
            found["hit_count_only" if was > 0 else "newly_covered"].append(key)
    found["added"] = [key for key in new if key not in old]
    return found
