"""Searching a checkout's code and configuration for the names of variables."""

import os
import posixpath
import re
import stat
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from covledger.api import Cache, Context, Roles, is_ambient_variable
from covledger_runs_api.runtimes import Runtime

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
        return among(names, named_in(context)) if names else []

    def native(self, context: Context, suffixes: Collection[str], names: Collection[str]) -> list[str]:
        read = unseen.of_toolchain(_running(context, suffixes))
        # A family does not take in what any shell may set.
        return [name for name in among(names, read) if name in read or not is_ambient_variable(name)]

    def follows_locale(self, context: Context, suffixes: Collection[str]) -> bool:
        return all(each.follows_locale for each in _running(context, suffixes))


def _running(context: Context, suffixes: Collection[str]) -> list[Runtime]:
    runtimes = context.registry.declared(Runtime).values()
    return [each for each in runtimes if any(suffix.endswith(each.suffixes) for suffix in suffixes)]


def among(names: Iterable[str], mentioned: Collection[str]) -> list[str]:
    families = tuple(each.removesuffix("*") for each in mentioned if each.endswith("*"))
    return sorted(name for name in names if name in mentioned or name.startswith(families))


def named_in(context: Context) -> dict[str, str]:
    """Each name, with a file that has it."""
    checkout, runtimes = context.checkout, context.registry.declared(Runtime)
    paths, found = checkout.sources().paths, dict[str, str]()
    for path in sorted(paths | _dotenv_files(checkout.root, paths)):
        for name in _of_file(checkout.root, path, checkout.roles, runtimes):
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


def _of_file(root: Path, path: str, roles: Roles, runtimes: Mapping[str, Runtime]) -> frozenset[str]:
    name, file = posixpath.basename(path), f"{root}/{path}"
    is_dotenv, is_configuration = _DOTENV.fullmatch(name), _CONFIGURATION.fullmatch(name)
    may_be_a_script = "." not in name and not is_configuration
    if not (is_dotenv or is_configuration or may_be_a_script or roles.is_code(path)) or _NOT_THE_TESTS.search(path):
        return frozenset()

    def read() -> frozenset[str]:
        text = Path(file).read_text("utf-8", "replace")
        if is_dotenv:
            return frozenset(mentions.in_dotenv(text))
        if may_be_a_script and not text.startswith("#!"):
            return frozenset()
        if name.endswith("sh") or (may_be_a_script and re.match(r"#!.*sh\b", text)):
            return frozenset(mentions.in_configuration(text, runtimes.values()))
        if is_configuration:
            # A Makefile's $(USER) is not the tests'.
            names = mentions.in_configuration(text, runtimes.values())
            return frozenset(each for each in names if not is_ambient_variable(each))
        return frozenset(mentions.in_code(name, text, runtimes.values()))

    try:
        about = os.stat(file)  # noqa: PTH116 (thousands of times for each run)
        if not stat.S_ISREG(about.st_mode) or about.st_size > _LARGEST:
            return frozenset()
        return _mentions.get((file, about.st_size, about.st_ctime_ns, *runtimes), read)
    except OSError:
        return frozenset()
