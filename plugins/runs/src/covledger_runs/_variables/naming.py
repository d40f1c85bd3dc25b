"""Searching a checkout's code and configuration for the names of variables."""

import os
import posixpath
import re
import stat
from collections.abc import Collection, Iterable
from pathlib import Path

from covledger.api import Cache, Checkout, Context, is_ambient_variable, is_code

from . import mentions, unseen

_LARGEST = 1 << 20
_NOT_THE_TESTS = re.compile(
    r"(?:^|/)(?:\.(?:github|gitlab|gitea|forgejo|circleci|buildkite|woodpecker|devcontainer|vscode|idea|claude|cursor|yarn)"
    r"|node_modules|site-packages|vendor|third_party|docs?)/"
    r"|(?:^|/)(?:\.gitlab-ci|\.travis|\.drone|\.woodpecker|\.?appveyor|(?:azure|bitbucket)-pipelines|cloudbuild|\.mcp)[^/]*$"
    r"|[.-]lock\.\w+$|shrinkwrap\.json$|\.min\.js$|(?:^|/)(?:mvnw|gradlew)$"
)
_DOTENV = re.compile(r"\.(?:flask)?env(?:\.(?!.*(?:example|sample|template|dist))[\w.-]+)?|[\w.-]+\.env")
_CONFIGURATION = re.compile(
    r".*\.(?:toml|ini|cfg|conf|ya?ml|json5?|properties|xml|prisma|(?:ba|z)?sh|bats|mk)"
    r"|(?:GNU)?[Mm]akefile|[Jj]ustfile|requirements.*\.txt|Pipfile"
)
_mentions: Cache[frozenset[str]] = Cache(100_000)


class ProjectVariables:
    def named(self, context: Context, names: Collection[str]) -> list[str]:
        return among(names, named_in(context.checkout)) if names else []

    def native(self, suffixes: Collection[str], names: Collection[str]) -> list[str]:
        read = unseen.of_toolchain(suffixes)
        # PYTHON* does not mean the likes of PYTHONSTARTUP.
        return [name for name in among(names, read) if name in read or not is_ambient_variable(name)]


def among(names: Iterable[str], mentioned: Collection[str]) -> list[str]:
    families = tuple(each.removesuffix("*") for each in mentioned if each.endswith("*"))
    return sorted(name for name in names if name in mentioned or name.startswith(families))


def named_in(checkout: Checkout) -> dict[str, str]:
    """Each name, with a file that has it."""
    paths, found = checkout.sources().paths, dict[str, str]()
    for path in sorted(paths | _dotenv_files(checkout.root, paths)):
        for name in _of_file(checkout.root, path):
            found.setdefault(name, path)
    if found.pop(mentions.PERHAPS, None):
        return {name.removeprefix(mentions.PERHAPS): path for name, path in found.items()}
    return found


def _dotenv_files(root: Path, paths: Collection[str]) -> set[str]:
    """Git mostly ignores them. They lie beside the project's files."""
    found = set[str]()
    for folder in {"", *map(posixpath.dirname, paths)}:
        try:
            names = os.listdir(root / folder)  # noqa: PTH208 (only names are needed)
        except OSError:
            continue
        found.update(posixpath.join(folder, name) for name in names if "env" in name and _DOTENV.fullmatch(name))
    return found


def _of_file(root: Path, path: str) -> frozenset[str]:
    name, file = posixpath.basename(path), f"{root}/{path}"
    is_dotenv, is_configuration = _DOTENV.fullmatch(name), _CONFIGURATION.fullmatch(name)
    may_be_a_script = "." not in name and not is_configuration
    if not (is_dotenv or is_configuration or may_be_a_script or is_code(path)) or _NOT_THE_TESTS.search(path):
        return frozenset()

    def read() -> frozenset[str]:
        text = Path(file).read_text("utf-8", "replace")
        if is_dotenv:
            return frozenset(mentions.in_dotenv(text))
        if may_be_a_script and not text.startswith("#!"):
            return frozenset()
        if name.endswith("sh") or (may_be_a_script and re.match(r"#!.*sh\b", text)):
            return frozenset(mentions.in_configuration(text))
        if is_configuration:
            # A Makefile's $(USER) is not the tests'.
            return frozenset(each for each in mentions.in_configuration(text) if not is_ambient_variable(each))
        return frozenset(mentions.in_code(text, is_python=name.endswith(".py")))

    try:
        about = os.stat(file)  # noqa: PTH116 (thousands of times for each run)
        if not stat.S_ISREG(about.st_mode) or about.st_size > _LARGEST:
            return frozenset()
        return _mentions.get((file, about.st_size, about.st_ctime_ns), read)
    except OSError:
        return frozenset()
