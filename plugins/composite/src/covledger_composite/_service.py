"""The `Composites` service."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from covledger.api import Contents, Context, Project, Provenance, invalid_argument, quote, relative_path, some
from covledger.api.services import Finding, ReviewRequest, Section
from covledger_composite_api import Descriptor, Part

from . import _comparing, _incremental, _source, _tasks
from ._composing import compose
from ._inventory import read_descriptors
from ._store import Store
from ._summaries import describe, summary
from ._variants import shown_path

_TASKS = {"source": _source.source, "audit": _tasks.audit, "insight": _tasks.insight}


class Ledger:
    def __init__(self, project: Project) -> None:
        self._project, self.store = project, Store(project)

    def descriptors(self, context: Context, inventory: Path) -> Mapping[str, Descriptor]:
        name = shown_path(context.checkout.root, inventory)
        return read_descriptors(inventory, name, context.settings.max_report_bytes)

    def check(self, context: Context, descriptors: Mapping[str, Descriptor]) -> None:
        named = [path for path, each in descriptors.items() if each.role == "inventory"]
        named += [each.inventory_artifact for each in descriptors.values() if each.inventory_artifact]
        inventories = sorted(set(map(os.path.normpath, named)))
        if len(inventories) != 1:
            cause = f"The descriptors name {f'several inventories: {some(inventories)}' if named else 'no inventory'}."
            raise invalid_argument(cause, "Give each the same inventory_artifact.")
        reports = {path: each for path, each in descriptors.items() if each.role == "coverage"}
        if not reports:
            raise invalid_argument("No descriptor has the role coverage.", "Declare a report for each variant.")
        for path, each in reports.items():
            name, aliases = f"The descriptor of {quote(path)}", dict[str, str]()
            if not (each.component_id and each.package_variant):
                lacking = "package_variant" if each.component_id else "component_id"
                raise invalid_argument(f"{name} has no {lacking}.", "Give both component_id and package_variant.")
            if os.path.normpath(path) == inventories[0]:
                raise invalid_argument(f"{name} makes the inventory a report.", "Give it the role inventory.")
            for alias in each.logical_source_aliases:
                id = alias.logical_source_id
                if aliases.setdefault(relative_path(alias.path, "An alias"), id) != id:
                    raise invalid_argument(f"{name} gives {quote(alias.path)} to two logical sources.", "Keep one.")

    def compose(
        self, context: Context, cwd: Path, parts: Sequence[Part], provenance: Provenance, since: Contents
    ) -> str:
        composite, blobs = compose(context, cwd, parts, provenance, since)
        self.store.add(composite, blobs)
        return composite.id

    def of_run(self, run_id: str) -> str | None:
        return found.id if (found := self.store.of_run(run_id)) else None

    def summary(self, id: str) -> Section:
        shown = summary(self.store.get(id))
        return Section(shown, list(describe(shown)))

    def review(self, context: Context, request: ReviewRequest) -> Finding:
        task, base = request.task, request.baseline.composite_snapshot_id
        if task != "incremental" and task not in _TASKS:
            remedy = "Use incremental, source, audit or insight, or review one of the run's ordinary snapshots."
            raise invalid_argument(f"The task {task} does not take a composite.", remedy)
        composite = self.store.get(str(request.measurement.composite_snapshot_id))
        old = self.store.get(base) if base else None
        if task in _TASKS and not (old and task == "audit"):
            return _TASKS[task](context, self.store, composite, request)
        if old is None:
            remedy = "Give baseline.kind explicit and baseline.composite_snapshot_id, or --base-composite."
            raise invalid_argument("The task incremental needs a baseline, and none is ever inferred.", remedy)
        pair = _comparing.Pair(self.store, old, composite, request.measurement.file_path)
        if task == "audit":
            return _comparing.compare(pair, request.limits.max_regions)
        return _incremental.incremental(
            self._project, pair, request.limits, compact=request.representation == "compact"
        )

    def compare(self, context: Context, old: str, new: str, path: str | None, only_regressions: bool) -> Finding:
        pair = _comparing.Pair(self.store, self.store.get(old), self.store.get(new), path)
        return _comparing.compare(pair, 200, only_regressions=only_regressions)
