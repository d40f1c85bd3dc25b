"""The artifacts that a registration declares."""

import os
from collections.abc import Mapping
from pathlib import Path

from attrs import evolve, frozen

from covledger.api import Context, CovledgerError, Flag, invalid_argument, quote
from covledger_checks_api import Checks
from covledger_composite_api import Composites, Descriptor

from ._catalogue import ArtifactSpec


@frozen
class ArtifactRequest:
    path: str
    required: bool = False
    coverage_format: str | None = None
    suite: str | None = None
    checks_manifest: str | None = None
    spec_version: str | None = None
    composite: Descriptor | None = None


def inventory_artifacts(context: Context, given: str, root: Path, folder: Path) -> dict[str, ArtifactRequest]:
    """An inventory and the reports that it was built from, for a command that runs in `folder`."""
    file = Path(os.path.realpath(root / given))
    if not file.is_relative_to(root):
        cause = f"The inventory {quote(given, 200)} is outside the repository {root}."
        raise CovledgerError("path-outside-repository", cause, "Keep it in the repository that it describes.")
    inventory = os.path.relpath(file, folder)
    artifacts = {inventory: ArtifactRequest(inventory, True, composite=Descriptor("inventory"))}
    for report, descriptor in context.project.service(Composites).descriptors(context, file).items():
        path = os.path.relpath(root / report, folder)
        artifacts[path] = ArtifactRequest(path, True, composite=evolve(descriptor, inventory_artifact=inventory))
    return artifacts


def specs_of(context: Context, artifacts: Mapping[str, ArtifactRequest], command: str) -> tuple[ArtifactSpec, ...]:
    specs = []
    for kind, given in artifacts.items():
        name, manifest = f"The artifact {quote(given.path)}", given.checks_manifest
        if "*" in given.path:
            raise invalid_argument(f"{name} is a pattern.", "Name each file by itself.")
        if manifest and given.coverage_format:
            raise invalid_argument(f"{name} has both coverage_format and checks_manifest.", "Give one of them.")
        if given.spec_version and not manifest:
            raise invalid_argument(f"{name} has spec_version but no checks_manifest.", "Give both, or neither.")
        if manifest:
            context.project.service(Checks)  # Without its plugin, refuse now rather than after a long run.
        part = given.composite
        named = given.coverage_format or (part and part.role == "coverage" and (part.format or "auto")) or None
        format = named and (context.format_named(named) or "auto")
        if part and part.role == "inventory":
            format = None
        elif part:
            own = part.format and context.format_named(part.format)
            if own and format not in (own, "auto"):
                raise invalid_argument(
                    f"{name} is {format} by coverage_format, and {own} by composite.format.", "Give one."
                )
            part = evolve(part, format=own or (None if format == "auto" else format))
        suite = given.suite or command
        specs.append(ArtifactSpec(kind, given.path, given.required, format, suite, manifest, given.spec_version, part))
    if parts := {spec.path: spec.composite for spec in specs if spec.composite}:
        context.project.service(Composites).check(context, parts)
    return tuple(specs)


def _report(text: str) -> tuple[str, object]:
    return text, {"path": text, "coverage_format": "auto", "required": True}


def _junit(text: str) -> tuple[str, object]:
    return text, {"path": text}


def _results(text: str) -> tuple[str, object]:
    path, _, manifest = text.rpartition("=")
    if not (path and manifest):
        raise ValueError("Write it like junit.xml=expected-checks.json.")
    return path, {"path": path, "checks_manifest": manifest}


REPORT_FLAG = Flag("--report", "artifact_paths", "A coverage report that it writes. May be repeated.", "PATH", _report)
JUNIT_FLAG = Flag(
    "--junit", "junit", "A JUnit file that it writes, or a folder of them. May be repeated.", "PATH", _junit
)
CHECKS_FLAG = Flag(
    "--checks",
    "checks",
    "JUnit or conformance results that it writes, and the manifest to count them against. May be repeated.",
    "PATH=MANIFEST",
    _results,
)
