"""Which repository file a reported path means. Where the evidence allows several, none is picked."""

import json
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from .._git.sources import SourceTree, fold

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_INSTALLED = re.compile(r"(?:^|.*/)(site-packages|dist-packages|node_modules)/(.+)")
_SYSTEM = re.compile(
    r"^/(usr|opt/homebrew)(/local)?/(include|lib|lib64|go)/|^/rustc/|/\.cargo/(registry|git)/|/\.rustup/|/pkg/mod/"
    r"|/\.m2/|/gems/[^/]+-\d|/lib/python\d|/Xcode[^/]*\.app/|/Program Files"
)
# A name that more files than this share says nothing about where the report's root is.
_COMMON_NAME = 50

_Root = tuple[str, str]
"""(a prefix of reported paths, the repository folder that it stands for), each empty or ending in a slash."""


@frozen(slots=False)
class Reported:
    """A path as a report gave it, with the report's evidence about it."""

    path: str
    roots: tuple[str, ...] = ()
    candidates: tuple[str, ...] | None = None


@frozen
class Match:
    """One path is a match, several an ambiguity, and none a file that is not the repository's."""

    paths: tuple[str, ...]
    installed_copy: bool = False
    support: int | None = None
    """For a match by trailing components, how many of the report's files its root fits."""
    copy: str | None = None
    """The file that the report really names, where that is another file on this machine."""
    foreign: bool = False
    """It is known to be a system's file, a dependency's or build output."""


@frozen
class _Fit:
    path: str
    root: _Root
    shared: int
    exact: bool


def normalise(path: str) -> str:
    path = path.replace("\\", "/")
    if path.startswith("file://"):
        from urllib.parse import unquote

        path = unquote(path.removeprefix("file://"))
    return re.sub("^//", "/", posixpath.normpath(path))


class Matcher:
    """Matches the paths of one report, which are evidence about each other."""

    def __init__(self, tree: SourceTree, folder: str | None, path_map: Sequence[tuple[str, str]] = ()) -> None:
        self._tree = tree
        self._path_map = sorted(((normalise(a), b) for a, b in path_map), key=lambda pair: -len(pair[0]))
        parts = folder.split("/") if folder else []
        self._folder = "".join(f"{part}/" for part in parts)
        # The report's folder and its parents; then its tails, as for coverage/packages/a/lcov.info; then the top.
        self._bases = ["/".join(parts[:depth]) for depth in range(len(parts), 0, -1)]
        self._bases += [*("/".join(parts[depth:]) for depth in range(1, len(parts))), ""]
        self._votes: Counter[_Root] = Counter()
        self._under: Counter[str] = Counter()
        self._backed: set[_Root] = set()
        self._packages: list[str] = []

    def match(self, reported: Sequence[Reported]) -> dict[Reported, Match]:
        if len(self._bases) > 1:
            # A stable sort: the folder nearest the report wins unless a parent fits more of its files.
            forms = [form for entry in reported for form in _forms(entry)]
            self._bases.sort(key=lambda base: -sum(_join(base, form) in self._tree for form in forms))
        self._packages = self._fitting_folders(reported)
        matches = {entry: match for entry in reported if (match := self._directly(entry)) is not None}
        if len(matches) < len(reported):
            voters = [e for e in reported if e not in matches or (matches[e].paths and not matches[e].installed_copy)]
            fits = {entry: self._vote(entry) for entry in voters}
            here = f"{self._tree.root}/"
            made_here = {path for e, m in matches.items() if _forms(e)[0].startswith(here) for path in m.paths}
            for entry, found in fits.items():
                if entry not in matches:
                    # A report made in this checkout has named those files already, so this is a namesake.
                    match = self._by_tail([fit for fit in found if fit.path not in made_here])
                    matches[entry] = evolve(match, copy=self._on_disk(_forms(entry)))
        return matches

    def _fitting_folders(self, reported: Sequence[Reported]) -> list[str]:
        """Those that hold all the report's relative paths, if none of the usual bases does."""
        plain = (normalise(each.path) for each in reported if each.candidates is None and not any(each.roots))
        paths = [path for path in plain if not _ABSOLUTE.match(path) and not path.startswith("../")]
        strays = [path for path in paths if not any(_join(base, path) in self._tree for base in self._bases)]
        if self._path_map or not strays or len(strays) == len(paths):
            return []
        # A deleted or generated file fits nowhere, and says nothing.
        placed = [path for path in strays if self._tree.ending_with(path)]
        wanted = {*paths} - {*strays} | {*placed}
        folders = {each[: -len(path) - 1] for path in placed[:1] for each in self._tree.ending_with(path)}
        return sorted(folder for folder in folders if all(_join(folder, path) in self._tree for path in wanted))

    def _on_disk(self, forms: list[str]) -> str | None:
        paths = (
            posixpath.normpath(posixpath.join(self._tree.root, base, form)) for base in self._bases for form in forms
        )
        return next((path for path in paths if os.path.isfile(path)), None)  # noqa: PTH113 (it never raises)

    def _directly(self, entry: Reported) -> Match | None:
        """What needs no comparison of trailing components."""
        if entry.candidates is None and not any(entry.roots):
            packaged = [_join(folder, normalise(entry.path)) for folder in self._packages]
            if packaged and all(path in self._tree for path in packaged):
                return Match(_unique(packaged))
        plain = entry.candidates is None and not (entry.roots or self._path_map or self._bases[0])
        if plain and entry.path in self._tree:
            return Match((entry.path,))
        forms = _forms(entry)
        for prefix, folder in self._path_map:
            rests = [rest for form in (*forms, normalise(entry.path)) if (rest := _below(prefix, form)) is not None]
            if mapped := [path for rest in rests if (path := _join(folder, rest)) in self._tree]:
                return Match(_unique(mapped))
        if entry.candidates is not None:
            return Match(_unique([path for path in entry.candidates if path in self._tree]))
        if "\\" in entry.path:
            # It is a separator only if no file has it in its name.
            literal = [posixpath.normpath(posixpath.join(root, entry.path)) for root in entry.roots or [""]]
            for base in self._bases:
                if found := [path for form in literal if (path := self._locate(base, form)) in self._tree]:
                    return Match(_unique(found))
        for base in self._bases:
            if found := [path for form in forms if (path := self._locate(base, form)) in self._tree]:
                return Match(_unique(found))
        if copies := [copy for form in forms if (copy := _INSTALLED.match(form))]:
            sources = _unique([path for copy in copies for path in self._installed(*copy.groups())])
            return Match(sources, installed_copy=True, copy=self._on_disk(forms), foreign=not sources)
        # Build output and submodules are in the checkout, under their own names.
        inside = (self._on_disk(forms) or "").startswith(f"{self._tree.root}/")
        return Match((), foreign=True) if inside or all(_SYSTEM.search(form) for form in forms) else None

    def _locate(self, base: str, form: str) -> str:
        """Through links, to the file that holds the text."""
        root = f"{self._tree.root}/"
        path = form.removeprefix(root) if _ABSOLUTE.match(form) else _join(base, form)
        if path not in self._tree and os.path.lexists(on_disk := posixpath.join(root, path)):
            return os.path.realpath(on_disk).removeprefix(root)
        return path

    def _installed(self, kind: str, inside: str) -> Iterator[str]:
        """The sources of an installed copy of the project's own package."""
        if kind == "node_modules":
            for manifest in self._tree.ending_with("package.json"):
                try:
                    name = json.loads(self._tree.read(manifest) or b"{}").get("name")
                except (ValueError, AttributeError, RecursionError):
                    continue
                rest = _below(name, inside) if isinstance(name, str) and name else None
                if rest and (path := _join(posixpath.dirname(manifest), rest)) in self._tree:
                    yield path
        elif "/" in inside:
            for path in self._tree.ending_with(inside):
                # Inside another package, it is a vendored copy or a namesake.
                if path[: -len(inside)] + "__init__.py" not in self._tree:
                    yield path

    def _vote(self, entry: Reported) -> list[_Fit]:
        forms = _forms(entry)
        fits = [fit for form in forms for fit in self._fits(form)]
        if entry.roots and not any(fit.root[1] == "" for fit in fits):
            # The stated root is elsewhere, as in a container; what is below it may still be whole.
            forms.append(normalise(entry.path))
            fits += self._fits(forms[-1])
        self._votes.update({fit.root for fit in fits})
        self._backed.update(fit.root for fit in fits if fit.shared > 1 or fit.root == ("", ""))
        if fits:
            self._under.update({prefix for form in forms for prefix in _prefixes(form)})
        return fits

    def _fits(self, form: str) -> Iterator[_Fit]:
        """Files that share trailing components with `form`: all with the most, and each that is wholly a tail."""
        parts = re.sub(r"^(\.\./)+", "", form).split("/")
        seen: set[str] = set()
        for start in range(len(parts)):
            tail, shared = "/".join(parts[start:]), len(parts) - start
            paths = self._tree.ending_like(fold(tail))
            if len(paths) > _COMMON_NAME and seen:
                paths = [tail] if tail in self._tree else []
            for path in paths[: _COMMON_NAME + 1]:
                if path not in seen:
                    seen.add(path)
                    folder = "".join(f"{part}/" for part in path.split("/")[:-shared])
                    prefix = "".join(f"{part}/" for part in parts[:start])
                    yield _Fit(path, (prefix, folder), shared, path == folder + tail)

    def _by_tail(self, fits: list[_Fit]) -> Match:
        fits = [fit for fit in fits if self._credible(fit)]
        if not fits:
            return Match(())

        def rank(fit: _Fit) -> tuple[int, ...]:
            prefix, folder = fit.root
            return self._fits_all(fit.root), self._nearness(folder), fit.shared, fit.exact, bool(prefix) and not folder

        best = max(fits, key=rank)
        # Two source roots that both hold the file are a collision, however long each root is.
        rivals = [fit for fit in fits if rank(fit) == rank(best) or (fit.root, fit.exact) == (best.root, best.exact)]
        return Match(_unique([fit.path for fit in rivals]), support=self._votes[best.root])

    def _nearness(self, folder: str) -> int:
        """Greater the closer `folder` is above the report; 0 for the top, and for a folder that does not hold it."""
        return len(folder) if self._folder.startswith(folder) else 0

    def _fits_all(self, root: _Root) -> bool:
        return self._votes[root] == self._under[root[0]] > 1

    def _fits_most(self, root: _Root) -> bool:
        return self._votes[root] * 2 > self._under[root[0]]

    def _credible(self, fit: _Fit) -> bool:
        prefix, folder = fit.root
        votes = self._votes[fit.root]
        near = self._nearness(folder) > 0
        # Below the report's own root, a path that the repository lacks is a deleted or generated file.
        for outer in _prefixes(prefix):
            own = (outer, "")
            is_root = own != fit.root and own in self._backed and self._votes[own] * 2 >= self._under[outer]
            if is_root and self._votes[own] >= votes + near and (prefix or votes == 1):
                return False
        overlaps = bool(prefix and folder)
        if fit.shared > 1 or fit.root == ("", ""):
            return not overlaps or self._fits_most(fit.root)
        # A name alone is no match: the report's other files must agree on the root.
        if fit.root in self._backed or self._fits_all(fit.root) or near:
            return self._fits_most(fit.root)
        return not (self._backed or overlaps) and votes == max(self._votes.values())


def _forms(entry: Reported) -> list[str]:
    path = normalise(entry.path)
    if _ABSOLUTE.match(path) or not entry.roots:
        return [path]
    return [normalise(f"{root or '.'}/{path}") for root in entry.roots]


def _prefixes(path: str) -> list[str]:
    """The folders above `path`, each ending in a slash; the empty one too, unless it is absolute."""
    found = [path[: index + 1] for index, character in enumerate(path) if character == "/"]
    return found if _ABSOLUTE.match(path) else ["", *found]


def _join(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path)) if folder else path


def _below(prefix: str, path: str) -> str | None:
    if prefix == ".":
        return None if _ABSOLUTE.match(path) else path
    prefix = prefix.rstrip("/") + "/"
    return path.removeprefix(prefix) if path.startswith(prefix) else None


def _unique(paths: list[str]) -> tuple[str, ...]:
    return tuple(sorted(set(paths)))
