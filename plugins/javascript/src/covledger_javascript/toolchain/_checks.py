"""Which commands of a script can fail on a change, and how to run those that only read and check."""

import hashlib
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from covledger.api.services import Site

from ._commands import Command
from ._packages import manifest, up_to
from ._starts import RUNNERS, runs_no_test

# These tidy up, print or publish a report.
_BLIND = {
    *("echo", "printf", "cat", "tee", "true", ":", "exit", "sleep", "wait", "clear", "pwd", "date"),
    *("rm", "rmdir", "rimraf", "del", "del-cli", "premove", "mkdir", "mkdirp", "make-dir"),
    *("codecov", "coveralls", "open", "open-cli"),
}
_LINTERS = {
    *("eslint", "oxlint", "xo", "standard", "semistandard", "ts-standard", "tslint", "jshint", "stylelint"),
    *("markdownlint", "cspell", "knip", "tsd"),
}
_COMPILERS = ("tsc", "vue-tsc", "tsgo")
# Formatters write unless they are given one of these.
_FORMATTERS = {
    "prettier": ("--check", "-c", "--list-different", "-l"),
    "oxfmt": ("--check", "--list-different"),
    "biome": ("check", "lint", "ci", "format"),
}
_FIXES = re.compile(r"--(fix|write|apply|unsafe|init|suppress|prune)|-[a-zA-Z]*w[a-zA-Z]*$")
_WRITES = re.compile(
    r"--(fix|write|apply|unsafe|init|out|open|watch|suppress|prune|inspect|mcp|lsp|stdin|build|generate|reporter-file)"
    r"|-[a-zA-Z]*[owb][a-zA-Z]*$|(init|link)$"
)


def can_fail(command: Command) -> bool:
    program, *arguments = command.words[command.words[0] == "shx" :] or ("",)
    program = Path(program).name
    if program in _BLIND:
        # `echo A=1 > .env` prepares something for the tests.
        return command.redirected and program in ("echo", "printf", "cat")
    if program in RUNNERS and program != "node":
        return not runs_no_test(arguments)
    if program in ("c8", "nyc") and all(word.startswith("-") or word == "report" for word in arguments):
        return _checks_coverage(program, command)
    return command.decisive or not only_checks(command)


def rewrites_sources(command: Command) -> bool:
    program, arguments = Path(command.words[0]).name, command.words[1:]
    is_fixer = program in (*_LINTERS, *_FORMATTERS) and any(map(_FIXES.match, arguments))
    is_fixer |= program == "markdownlint" and "-f" in arguments
    return is_fixer or any(re.match(r"--(fix|write|update-?[sS]napshot)(=|$)", word) for word in arguments)


def _checks_coverage(program: str, command: Command) -> bool:
    files = [*command.folder.glob(f".{program}rc*"), *command.folder.glob(f"{program}.config.*")]
    settings = [*command.words, str(manifest(command.folder).get(program)), *map(_text, files)]
    return any(re.search(r"check-?coverage|--100|--config|extends", each, re.IGNORECASE) for each in settings)


def only_checks(command: Command) -> bool:
    program, arguments = Path(command.words[0]).name, command.words[1:]
    if any(map(_WRITES.match, arguments)) or (program == "markdownlint" and "-f" in arguments):
        return False
    if program in _COMPILERS:
        return _emits_nothing(arguments, command.folder)
    return program in _LINTERS or any(word in arguments for word in _FORMATTERS.get(program, ()))


def _emits_nothing(arguments: Sequence[str], folder: Path) -> bool:
    following = dict(zip(arguments, [*arguments[1:], ""], strict=False))
    if "--noEmit" in following:
        return following["--noEmit"] != "false"
    project = folder / following.get("-p", following.get("--project", ""))
    settings = _text(project) or _text(project / "tsconfig.json")
    return re.search(r'(?m)^[^/\n]*"noEmit"\s*:\s*true', settings) is not None


def checker_argv(site: Site, command: Command) -> tuple[str, ...] | None:
    written, *arguments = command.words
    name = Path(written).name
    if written != name and not written.endswith(f"node_modules/.bin/{name}"):
        return None
    folders = (at / "node_modules" / ".bin" for at in up_to(site.root, command.folder))
    program = next(filter(None, (shutil.which(name, path=at) for at in folders)), None)
    if program is None or not only_checks(command):
        return None
    if name in _COMPILERS:
        # An incremental project writes this file even when it emits nothing.
        record = str(_cache(site, command).with_suffix(".tsbuildinfo"))
        arguments += ["--noEmit", "--incremental", "--tsBuildInfoFile", record]
    elif name in ("eslint", "stylelint") and "--cache" in arguments:
        # Their caches go by a file's own text. Without the flag they delete the cache, which must not be the project's.
        arguments = _without(arguments, switches=("--cache",), valued=("--cache-location", "--cache-file"))
        arguments += ["--cache-location", str(_cache(site, command))]
    elif "--cache" in arguments:
        arguments.remove("--cache")
    return (program, *arguments)


def _without(arguments: Sequence[str], *, switches: Sequence[str], valued: Sequence[str]) -> list[str]:
    kept, words = [], iter(arguments)
    for word in words:
        flag, equals, _ = word.partition("=")
        if flag in valued or flag.partition(".")[0] in valued:
            if not equals:
                next(words, None)
        elif flag not in switches:
            kept.append(word)
    return kept


def _cache(site: Site, command: Command) -> Path:
    name = hashlib.sha256(ascii((command.folder, command.text)).encode()).hexdigest()[:12]
    return site.cache / f"step-{name}"


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8", errors="replace")
    except (OSError, ValueError):
        return ""
