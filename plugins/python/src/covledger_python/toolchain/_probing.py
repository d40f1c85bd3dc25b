"""What an interpreter is and has, asked once for as long as neither changes."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

import msgspec
from attrs import frozen

from covledger.api import Cache, CovledgerError, decode
from covledger.api.services import Site

from . import IN_PROCESS
from ._interpreters import Interpreter

_INSTALLED = (".dist-info", ".egg-info", ".egg-link", ".egg", ".pth")
_SETTINGS = ("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "HOME")


@frozen
class Facts:
    executable: str
    version: tuple[int, int, int]
    build: str
    """When, by what and for which system it was compiled."""
    folders: tuple[str, ...]
    """Where it finds packages."""
    packages: Mapping[str, str]
    """The versions of those asked about that it has."""

    @property
    def release(self) -> str:
        return ".".join(map(str, self.version))

    def installed(self) -> list[Path]:
        """What installers have left in its folders."""
        folders = filter(os.path.isdir, self.folders)
        return [Path(each, name) for each in folders for name in sorted(_names(each)) if name.endswith(_INSTALLED)]

    def stamp(self) -> str:
        """It changes with any install."""
        executable = Path(self.executable)
        files = [executable, executable.parent.parent / "pyvenv.cfg", *self.installed()]
        return hashlib.sha256(ascii([self.version, [(str(file), _stamp(file)) for file in files]]).encode()).hexdigest()


_known: Cache[dict[tuple[str, ...], tuple[Facts, str]]] = Cache(64)


def probe(site: Site, interpreter: Interpreter, *packages: str) -> Facts:
    """An earlier answer about more packages serves too."""
    # PYTHONPATH may be relative.
    key = (interpreter.path, "PYTHONPATH" in site.environment and site.folder, *map(site.environment.get, _SETTINGS))
    answers = _known.get(key, dict)
    for asked, (facts, stamp) in list(answers.items()):
        if set(packages) <= set(asked) and facts.stamp() == stamp:
            return facts
    facts = _ask(site, interpreter, packages)
    # A shim, such as pyenv's, may start another interpreter next time.
    if Path(facts.executable) == interpreter.path:
        answers[packages] = (facts, facts.stamp())
    return facts


def _ask(site: Site, interpreter: Interpreter, packages: tuple[str, ...]) -> Facts:
    if not interpreter.path.exists():
        raise CovledgerError("runner-unavailable", f"The interpreter {interpreter} does not exist.", interpreter.repair)
    done = site.ask([str(interpreter.path), "-B", str(IN_PROCESS / "covledger_probe.py"), *packages])
    try:
        line = next(line for line in done.stdout.splitlines() if line.startswith(b'{"'))
        return msgspec.json.decode(line, type=Facts)
    except (StopIteration, msgspec.DecodeError):
        reason = decode(done.stderr).strip()[-300:].rstrip(".") or f"it exited with {done.returncode}"
        cause = f"The interpreter {interpreter} does not work: {reason}."
        raise CovledgerError("runner-unavailable", cause, interpreter.repair) from None


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (thousands of names, of which few become paths)
    except OSError:
        return []


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
