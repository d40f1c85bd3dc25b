"""Which files an import names, in each language."""

import posixpath
import re
import sys
from collections.abc import Iterable

from covledger.api import is_test

from ._world import World, family, folder, stem

PACKAGE_NAMES = {
    "go.mod": re.compile(rb'(?m)^module\s+"?([^\s"]+)'),
    "Cargo.toml": re.compile(rb'(?m)^name\s*=\s*"([^"]+)"'),
    "package.json": re.compile(rb'"name"\s*:\s*"([^"]+)"'),
}
_SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")


def locate(world: World, path: str, spec: str) -> str | None:
    """A file, or a folder with a slash after it. `None` for what lies outside."""
    return _FINDERS.get(family(world.interface(path).language), _by_name)(world, path, spec)


def nearest(path: str, others: Iterable[str]) -> list[str]:
    """Those that share the most folders with `path`."""
    shared = {each: posixpath.commonprefix([path, each]).count("/") for each in others}
    most = max(shared.values(), default=0)
    return [each for each, count in shared.items() if count == most]


def _only(path: str, others: Iterable[str]) -> str | None:
    return found[0] if len(found := nearest(path, others)) == 1 else None


def _join(*parts: str) -> str:
    return "" if (path := posixpath.normpath(posixpath.join(*parts))) == "." else path


def _first(world: World, paths: Iterable[str]) -> str | None:
    return next((each for each in paths if world.exists(each)), None)


def _ending(paths: Iterable[str], tail: str) -> list[str]:
    return [each for each in paths if f"/{each}".endswith(f"/{tail}")]


def submodule(world: World, module: str, name: str, language: str) -> str | None:
    if language == "python" and module.endswith(("/", "__init__.py")):
        return _python_at(world, _join(folder(module), name))
    if language == "rust":
        if name == "super":
            return _rust(world, module, name)
        base = _join(_rust_folder(module), name)
        return _first(world, (base + ".rs", base + "/mod.rs", _join(folder(module), name + ".rs")))
    return None


def _python_at(world: World, base: str) -> str | None:
    found = _first(world, (_join(base, "__init__.py"), base + ".py", base + ".pyi"))
    return found or (base + "/" if world.inside(base) else None)


def _python(world: World, path: str, spec: str) -> str | None:
    name = spec.lstrip(".")
    tail, last = name.replace(".", "/"), name.rpartition(".")[2]
    if dots := len(spec) - len(name):
        return _python_at(world, _join(folder(path), *[".."] * (dots - 1), tail))
    roots = {each[: -len(tail) - 3] for each in _ending(world.with_stem(last), tail + ".py")}
    roots |= {each[: -len(tail)] for each in _ending(map(folder, world.in_folders_named(last)), tail)}
    usable = []
    for root in sorted(roots):
        above, regular = path.startswith(root), _python_at(world, root + tail) != root + tail + "/"
        if name.partition(".")[0] in sys.stdlib_module_names and not (root == path[: path.rfind("/") + 1] and regular):
            continue
        # A folder that is a package is not on the import path, and another's test folder is not on ours.
        if not (root and world.exists(root + "__init__.py")) and (above or (regular and not is_test(root))):
            usable.append(root)
    chosen = _only(path, [each for each in usable if path.startswith(each)] or usable)
    return None if chosen is None else _python_at(world, chosen + tail)


def _script_at(world: World, base: str) -> str | None:
    bare = re.sub(r"\.[cm]?jsx?$", "", base)
    index = _join(base, "index")
    return _first(world, (base, *(bare + end for end in _SCRIPTS), *(index + end for end in _SCRIPTS)))


def _packages(world: World, manifest: str) -> list[tuple[str, str]]:
    """(name, folder), longest name first."""
    found = [(name, folder(path)) for path, name in world.stored.packages.items() if path.endswith(manifest)]
    return sorted(found, key=lambda each: (-len(each[0]), each[1].count("/"), each))


def _script(world: World, path: str, spec: str) -> str | None:
    if spec.startswith("."):
        return _script_at(world, _join(folder(path), spec))
    if spec.startswith(("@/", "~/")):  # The usual aliases for a project's sources.
        parts = path.split("/")[:-1]
        places = [("/".join(parts[:count]), spec[2:]) for count in range(len(parts), -1, -1)]
    else:
        named = _packages(world, "package.json")
        places = [(root, spec[len(name) + 1 :]) for name, root in named if f"{spec}/".startswith(name + "/")]
    bases = (_join(root, sources, rest) for root, rest in places for sources in ("src", "source", "", "lib"))
    return next(filter(None, (_script_at(world, base) for base in bases)), None)


def _go(world: World, path: str, spec: str) -> str | None:
    for name, root in _packages(world, "go.mod"):
        if f"{spec}/".startswith(name + "/") and world.inside(base := _join(root, spec[len(name) + 1 :])):
            return base + "/"
    if "/" not in spec or _packages(world, "go.mod"):
        return None
    folders = {folder(each) for each in world.in_folders_named(spec.rpartition("/")[2])}
    found = _only(path, sorted(each for each in folders if "." in spec and spec.endswith("/" + each)))
    return found and found + "/"


def _rust_folder(path: str) -> str:
    return folder(path) if stem(path) in ("mod", "lib", "main") else path.removesuffix(".rs")


def _rust(world: World, path: str, spec: str) -> str | None:
    if spec == "self":
        return path
    if spec == "super":
        above = folder(_rust_folder(path))
        return _first(world, (above + ".rs", *(_join(above, each) for each in ("mod.rs", "lib.rs", "main.rs"))))
    if spec == "crate":
        parts = path.split("/")[:-1]
        roots = (_join("", *parts[:n], each) for n in range(len(parts), -1, -1) for each in ("lib.rs", "main.rs"))
        return path if stem(path) in ("lib", "main") else _first(world, roots) or path
    crates = (
        _join(root, "src/lib.rs") for name, root in _packages(world, "Cargo.toml") if name.replace("-", "_") == spec
    )
    found = submodule(world, path, spec.removeprefix("self::"), "rust")
    return found if found and found != path else _first(world, crates)


def _java(world: World, path: str, spec: str) -> str | None:
    tail, last = spec.replace(".", "/"), spec.rpartition(".")[2]
    if found := _only(path, _ending(world.with_stem(last), tail + ".java")):
        return found
    folders = sorted(set(_ending(map(folder, world.in_folders_named(last)), tail)), key=lambda d: (is_test(d + "/"), d))
    return folders[0] + "/" if folders else None


def _include(world: World, path: str, spec: str) -> str | None:
    name = spec.strip("<>")
    if spec == name and world.exists(beside := _join(folder(path), name)):
        return beside
    found = _ending(world.with_stem(stem(name)), name)
    return _only(path, (each for each in found if spec == name or "/" in name or "include/" in each))


def _by_name(world: World, path: str, spec: str) -> str | None:
    language = world.interface(path).language
    found = [each for name in {stem(spec), re.split(r"[./:\\]", spec)[-1]} for each in world.with_stem(name)]
    return _only(path, (each for each in found if world.interface(each).language == language))


_FINDERS = {"python": _python, "javascript": _script, "go": _go, "rust": _rust, "java": _java, "c": _include}
