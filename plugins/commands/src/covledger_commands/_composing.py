"""A run's composite, from the artifacts that have descriptors."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from covledger.api import Contents, Context, CovledgerError, Provenance
from covledger_composite_api import Composites, Part

from ._artifacts import Artifact
from ._catalogue import ArtifactSpec


def is_inventory(spec: ArtifactSpec, specs: Sequence[ArtifactSpec]) -> bool:
    named = {os.path.normpath(s.composite.inventory_artifact or "") for s in specs if s.composite}
    return bool(spec.composite and spec.composite.role == "inventory") or os.path.normpath(spec.path) in named


def _state(artifact: Artifact) -> Literal["fresh", "missing", "stale", "malformed"]:
    if not artifact.exists:
        return "missing"
    if not (artifact.modified_by_run or artifact.is_input):
        return "stale"
    return "malformed" if artifact.ingest_error else "fresh"


def compose(
    context: Context,
    cwd: str,
    found: Sequence[tuple[ArtifactSpec, Artifact]],
    provenance: Provenance,
    since: Contents,
) -> tuple[str | None, str | None]:
    """Its id, or why there is none. Neither for a command that declares no composite."""
    parts = [
        Part(a.kind, Path(a.path), spec.composite, _state(a), a.ingest_error, a.snapshot_id, a.fingerprint.sha256)
        for spec, a in found
        if spec.composite
    ]
    if not parts:
        return None, None
    try:
        return context.project.service(Composites).compose(context, Path(cwd), parts, provenance, since), None
    except CovledgerError as error:
        return None, str(error)
