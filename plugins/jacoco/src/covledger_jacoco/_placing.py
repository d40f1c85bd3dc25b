"""Choosing among the files that a `<sourcefile>` could mean, without ever merging two modules' files."""

from collections.abc import Iterator

from attrs import frozen

from covledger.api import FileCoverage, Report

from ._elements import Package, SourceFile
from ._sources import JVM_SUFFIXES, Candidate, find, in_group, is_module, near_report


@frozen
class _Claim:
    """A group's record for a repository file that is not in a module of the group's name."""

    groups: tuple[str, ...]
    file: SourceFile
    had_rivals: bool


class Placer:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._owned: set[str] = set()
        self._claims: dict[str, list[_Claim]] = {}

    def place(self, package: Package, file: SourceFile) -> list[FileCoverage]:
        sources = self._report.sources
        if not file.name.endswith(JVM_SUFFIXES):
            # Tools for other languages borrow the format and write a folder as the package, some with dots.
            undotted = f"{package.name.replace('.', '/')}/{file.name}"
            use_undotted = not sources.ending_with(file.path) and sources.ending_with(undotted)
            return file.records(undotted if use_undotted else file.path, None)
        found = find(sources, package.name, file.name)
        left = self._narrow(found, package.groups)
        if len(left) != 1:
            return file.records(file.path, tuple(each.path for each in left), _as_root(package.groups))
        path = left[0].path
        if any(is_module(left[0], group) for group in package.groups):
            self._owned.add(path)
        elif package.groups:
            # Only the rest of the report can tell whether the file is another group's.
            self._claims.setdefault(path, []).append(_Claim(package.groups, file, len(found) > 1))
            return []
        return file.records(file.path, (path,), _as_root(package.groups))

    def finish(self) -> Iterator[FileCoverage]:
        for path, claims in self._claims.items():
            # Groups may be suites rather than modules, and then they list the same lines of the one file there is.
            first = claims[0]
            one_file = all(
                claim.groups == first.groups
                or (not claim.had_rivals and claim.file.lines.keys() == first.file.lines.keys())
                for claim in claims
            )
            for claim in claims:
                accepted = one_file and path not in self._owned
                if not accepted:
                    message = (
                        "Several groups list a path that fits one file, so those not named after its module lose it"
                    )
                    self._report.warn(message, f"{claim.file.path} of the group {'/'.join(claim.groups)}")
                yield from claim.file.records(claim.file.path, (path,) if accepted else (), _as_root(claim.groups))

    def _narrow(self, found: list[Candidate], groups: tuple[str, ...]) -> list[Candidate]:
        if len(found) < 2:
            return found
        named = False
        for group in reversed(groups):
            if fitting := in_group(found, group):
                found, named = fitting, True
        # An aggregate report lies in one module and speaks of others, so its folder cannot place a group alone.
        if named or not groups:
            found = near_report(found, self._report.folder) or found
        return [file for file in found if file.by_folder] or found


def _as_root(groups: tuple[str, ...]) -> tuple[str, ...]:
    """The groups as a leading folder, which keeps modules apart in the host and lets `path_map` place each."""
    return ("/".join(groups),) if groups else ()
