"""What is installed for an interpreter, told by content, so that equal environments in two places are equal."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

from covledger.api import Cache
from covledger.api.services import Site

from ._probing import Facts

# The lines of a RECORD whose hashes depend on where, how or when it was installed.
_LOCAL = re.compile(rb"(?m)^(?:\.\./|[^,\n]*(?:\.dist-info/(?!METADATA)|\.pth,|\.pyc,|__editable__)).*\n?")


@frozen
class Inventory:
    fingerprint: str
    packages: Mapping[str, str]


_known: Cache[Inventory] = Cache(64)


def inventory(facts: Facts, site: Site) -> Inventory:
    return _known.get((facts.stamp(), site.root), lambda: _take(facts, site))


def _take(facts: Facts, site: Site) -> Inventory:
    digest, packages = hashlib.sha256(ascii((facts.version, os.path.realpath(facts.executable))).encode()), {}
    for path in facts.installed():
        if path.suffix == ".dist-info":
            name, _, packages[name] = path.stem.partition("-")
            # Sorted, since installers differ in their order.
            content = b"\n".join(sorted(_LOCAL.sub(b"", _read(path / "RECORD")).splitlines()))
        else:
            content = _read(path / "PKG-INFO" if path.is_dir() else path)
            for top in (site.root, site.main):
                content = content.replace(bytes(top), b"")
        digest.update(os.fsencode(path.name) + b"\0" + content + b"\0")
    return Inventory(digest.hexdigest(), packages)


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""
