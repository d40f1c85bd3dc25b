"""The backup file: a ZIP archive with a manifest, each project's folder, and the evidence server's annotations."""

import contextlib
import json
import os
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

import cattrs
from attrs import frozen

from covledger.api import CovledgerError, quote, to_json

FORMAT, VERSION = "covledger-backup", 1
EVIDENCE = "evidence.sqlite"
_MANIFEST, _LONGEST_MANIFEST, _CHUNK = "manifest.json", 16 << 20, 1 << 20
_BROKEN = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OverflowError)
Step = Callable[[str], None]


@frozen
class Saved:
    id: str
    repo_key: str
    snapshots: int


@frozen
class Manifest:
    format: str
    version: int
    created_at: str
    projects: tuple[Saved, ...]


class Writer:
    def __init__(self, archive: zipfile.ZipFile, step: Step) -> None:
        self._archive, self._step = archive, step

    def add(self, name: str, file: Path) -> None:
        """A file that has gone meanwhile, as an old run's log may, is left out."""
        try:
            source = file.open("rb")
        except FileNotFoundError:
            return
        with source, self._archive.open(name, "w", force_zip64=True) as target:
            while chunk := source.read(_CHUNK):
                self._step(f"writing {name}")
                target.write(chunk)

    def finish(self, manifest: Manifest) -> None:
        self._archive.writestr(_MANIFEST, json.dumps(to_json(manifest), indent=2))


@contextlib.contextmanager
def writing(file: Path, step: Step) -> Iterator[Writer]:
    """The file appears whole, on disk and private, or not at all."""
    draft = file.with_name(f".{file.name}.{os.urandom(4).hex()}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
            with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                yield Writer(archive, step)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


class Reader:
    def __init__(self, file: Path, archive: zipfile.ZipFile) -> None:
        self._file, self._archive = file, archive
        if _MANIFEST not in archive.NameToInfo or archive.getinfo(_MANIFEST).file_size > _LONGEST_MANIFEST:
            raise _unusable(file, "it has no manifest")
        said = json.loads(archive.read(_MANIFEST))
        if not isinstance(said, dict) or said.get("format") != FORMAT or type(said.get("version")) is not int:
            raise _unusable(file, "it has another program's manifest")
        if said["version"] > VERSION:
            cause = f"{file} was written by a newer covledger (format version {said['version']})."
            raise CovledgerError("store-newer", cause, "Upgrade covledger.", 500)
        try:
            self.manifest = cattrs.structure(said, Manifest)
        except cattrs.BaseValidationError:
            raise _unusable(file, "its manifest is incomplete") from None

    def unpack(self, prefix: str, folder: Path, step: Step) -> None:
        """The members under `prefix`. Each one's checksum is tested as it is read."""
        members = [each for each in self._archive.infolist() if each.filename.startswith(prefix) and not each.is_dir()]
        if (size := sum(each.file_size for each in members)) > shutil.disk_usage(folder).free:
            cause = f"Restoring {self._file} needs {size} bytes, and {folder} has fewer free."
            raise CovledgerError("disk-full", cause, "Free some space and try again. Nothing was changed.", 507)
        for member in members:
            inside = PurePosixPath(member.filename[prefix.rfind("/") + 1 :])
            if inside.is_absolute() or ".." in inside.parts:
                raise _unusable(self._file, f"the member {quote(member.filename)} leads out of its folder")
            (target := folder / inside).parent.mkdir(parents=True, exist_ok=True)
            with self._archive.open(member) as source, target.open("wb") as stream:
                while chunk := source.read(_CHUNK):
                    step(f"reading {member.filename}")
                    stream.write(chunk)
                stream.flush()
                os.fsync(stream.fileno())


@contextlib.contextmanager
def reading(file: Path) -> Iterator[Reader]:
    if not os.path.isfile(file):  # noqa: PTH113 (it never raises)
        raise _unusable(file, "it is a folder" if os.path.isdir(file) else "there is no such file")  # noqa: PTH112
    try:
        with zipfile.ZipFile(file) as archive:
            yield Reader(file, archive)
    except _BROKEN as error:
        raise _unusable(file, f"it cannot be read as a ZIP archive ({error or 'cut off'})") from None


def _unusable(file: Path, reason: str) -> CovledgerError:
    cause = f"{file} is not a whole backup: {reason.rstrip('.')}."
    return CovledgerError("backup-unusable", cause, "Give a file that `covledger backup` wrote.")
