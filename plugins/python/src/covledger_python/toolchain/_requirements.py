"""The packages that a project declares, in any of the usual files."""

import ast
import configparser
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from attrs import frozen
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from ._documents import read_text, read_toml, table, text, texts

Kind = Literal["main", "extra", "group"]
_LISTS = ("*requirements*.txt", "requirements/*.txt", "tests/*requirements*.txt")


@frozen
class Declared:
    requirement: Requirement
    file: Path
    kind: Kind
    part: str
    """The name of its extra or group."""

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)

    @property
    def is_for_tests(self) -> bool:
        return self.kind == "main" or bool(re.search(r"test|dev", self.part))


def project_name(folder: Path) -> str | None:
    document = read_toml(folder / "pyproject.toml")
    name = text(document, "project", "name") or text(document, "tool", "poetry", "name")
    older = read_text(folder / "setup.cfg") + read_text(folder / "setup.py")
    found = re.search(r"""(?m)(?:^|[\s(])name\s*=\s*["']([\w.-]+)["']|^name\s*=\s*([\w.-]+)$""", older)
    name = name or (found[1] or found[2] if found else "")
    return canonicalize_name(name) if name else None


def declared_in(folder: Path) -> Iterator[Declared]:
    readers = {
        "pyproject.toml": _pyproject,
        "Pipfile": _pipfile,
        "setup.cfg": _ini,
        "tox.ini": _ini,
        "setup.py": _setup_py,
        "environment.yml": _conda,
        "environment.yaml": _conda,
    }
    lists = {file: _list for pattern in _LISTS for file in sorted(folder.glob(pattern))}
    for file, read in ({folder / name: read for name, read in readers.items()} | lists).items():
        for kind, part, lines in read(file):
            for line in lines:
                try:
                    requirement = Requirement(re.sub(r"(?:^|\s)(?:#|--|\\$).*", "", line).strip())
                except InvalidRequirement:
                    continue
                if requirement.name != "python":
                    yield Declared(requirement, file, kind, part)


_Parts = Iterator[tuple[Kind, str, Iterable[str]]]


def _pyproject(file: Path) -> _Parts:
    document = read_toml(file)
    tools = table(document, "tool")
    yield "main", "", [*texts(document, "project", "dependencies"), *table(tools, "poetry", "dependencies")]
    yield "group", "dev", [*texts(tools, "uv", "dev-dependencies"), *table(tools, "poetry", "dev-dependencies")]
    for groups in (table(document, "dependency-groups"), table(tools, "pdm", "dev-dependencies")):
        yield from (("group", name, texts(groups, name)) for name in groups)
    for name, group in table(tools, "poetry", "group").items():
        yield "group", name, table(group, "dependencies")
    for name, each in table(tools, "hatch", "envs").items():
        yield "group", name, [*texts(each, "dependencies"), *texts(each, "extra-dependencies")]
    extras = table(document, "project", "optional-dependencies")
    yield from (("extra", name, texts(extras, name)) for name in extras)


def _pipfile(file: Path) -> _Parts:
    document = read_toml(file)
    yield "main", "", table(document, "packages")
    yield "group", "dev", table(document, "dev-packages")


def _ini(file: Path) -> _Parts:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(read_text(file))
    except configparser.Error:
        return
    yield "main", "", parser.get("options", "install_requires", fallback="").splitlines()
    yield "group", "test", parser.get("testenv", "deps", fallback="").splitlines()
    if parser.has_section("options.extras_require"):
        yield from (("extra", name, lines.splitlines()) for name, lines in parser.items("options.extras_require"))


def _setup_py(file: Path) -> _Parts:
    try:
        keywords = [node for node in ast.walk(ast.parse(read_text(file))) if isinstance(node, ast.keyword)]
    except (SyntaxError, ValueError, RecursionError):
        return
    for keyword in keywords:
        if keyword.arg in ("install_requires", "tests_require", "extras_require"):
            lists = (node for node in ast.walk(keyword) if isinstance(node, ast.List | ast.Tuple))
            lines = [str(node.value) for each in lists for node in each.elts if isinstance(node, ast.Constant)]
            yield "main" if keyword.arg == "install_requires" else "group", keyword.arg, lines


def _conda(file: Path) -> _Parts:
    listed = re.split(r"(?m)^\w", read_text(file).partition("dependencies:")[2])[0]
    yield "group", "", re.findall(r"(?m)^\s*-\s+(?:[\w-]+::)?(\w[\w.-]*)(?![\w.:-])", listed)


def _list(file: Path) -> _Parts:
    is_main = file.stem in ("requirements", "base", "common")
    part = "tests" if file.parent.name == "tests" else file.stem
    yield "main" if is_main else "group", part, read_text(file).splitlines()
