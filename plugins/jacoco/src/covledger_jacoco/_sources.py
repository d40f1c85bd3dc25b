"""The repository files that a package and a file name could mean. A report gives no source folder."""

import re

from attrs import frozen

from covledger.api import SourceTree, decode

JVM_SUFFIXES = (".java", ".kt", ".kts", ".scala", ".groovy", ".gvy", ".clj", ".cljc", ".aj", ".xtend")

_BUILD_FOLDERS = ("target", "build")
_NAME = r"(?:`[^`\n]+`|[\w$]+)"
# What may come first: comments, a script's first line, and annotations such as Kotlin's `@file:JvmName("x")`.
_PACKAGE = re.compile(
    r"(?:[\s;\ufeff]++|//[^\n]*+|/\*.*?\*/|#![^\n]*+"
    r'|@[\w.:]++\s*+(?:[(\[](?:"(?:[^"\\]|\\.)*+"|[^()\[\]"]++|\([^()]*+\)|\[[^\[\]]*+\])*+[)\]])?)*+'
    rf"package\s+(?:object\s+)?({_NAME}(?:\s*\.\s*{_NAME})*)",
    re.DOTALL,
)


@frozen
class Candidate:
    path: str
    module: tuple[str, ...]
    """The folders above its `src`, or with none, above its package."""
    by_folder: bool
    """Its folders spell the package."""


def find(sources: SourceTree, package: str, name: str) -> list[Candidate]:
    """Files of that name in the package, by their folders or, as Kotlin allows, by their `package` line alone."""
    package = package.replace(".", "/")
    in_folder = set(sources.ending_with(f"{package}/{name}" if package else name))
    found = []
    for path in sorted({*in_folder, *sources.ending_with(name)}):
        declared = _declared_package(sources.read(path) or b"", chained=path.endswith(".scala"))
        if declared is None:
            fits = path in in_folder
        else:
            # A Scala file can open further packages in its body.
            nested = path.endswith(".scala") and path in in_folder and package.startswith(f"{declared}/")
            fits = nested or declared.casefold() == package.casefold()
        if fits:
            depth = package.count("/") + 1 if package and path in in_folder else 0
            found.append(Candidate(path, _module(path.split("/")[: -1 - depth]), path in in_folder))
    return found


def _declared_package(source: bytes, *, chained: bool) -> str | None:
    text, parts, position = decode(source), [], 0
    while clause := _PACKAGE.match(text, position):
        parts += [part.strip().strip("`") for part in clause[1].split(".")]
        position = clause.end()
        if not chained:
            break
    return "/".join(parts) or None


def _module(folders: list[str]) -> tuple[str, ...]:
    cut = max((index for index, folder in enumerate(folders) if folder == "src"), default=len(folders))
    return tuple(folders[:cut])


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def is_module(candidate: Candidate, group: str) -> bool:
    """Whether a group's name is that of the file's module: `core`, `libs-core` or `:libs:core` for libs/core."""
    module, words = candidate.module, _words(group)
    return any(_words(" ".join(module[start:])) == words for start in range(len(module)))


def in_group(candidates: list[Candidate], group: str) -> list[Candidate]:
    """The files that fit a group's name best; none if it says nothing about them."""
    words = _words(group)

    def has_prefix(folder: str) -> bool:
        # An artifact's name is often its folder's with the project's in front.
        own = _words(folder)
        return bool(own) and words[-len(own) :] == own

    return (
        [file for file in candidates if is_module(file, group)]
        or [file for file in candidates if words in map(_words, file.module)]
        or [file for file in candidates if file.module and has_prefix(file.module[-1])]
    )


def near_report(candidates: list[Candidate], folder: str | None) -> list[Candidate]:
    """The files of the module or project that holds the report; none if its place says nothing about them."""
    parts = tuple(folder.split("/")) if folder else ()
    built = next((index for index, part in enumerate(parts) if part in _BUILD_FOLDERS), None)
    project = parts[:built]
    # Every folder is inside the top module, so only that module's own build folder points to it.
    holding = [
        file for file in candidates if file.module == project[: len(file.module)] and (file.module or built == 0)
    ]
    if built is not None:
        holding = [file for file in holding if file.module == project]
    if holding:
        deepest = max(len(file.module) for file in holding)
        return [file for file in holding if len(file.module) == deepest]
    return [file for file in candidates if project and file.module[: len(project)] == project]
