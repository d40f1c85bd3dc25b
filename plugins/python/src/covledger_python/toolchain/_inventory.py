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
_OF_THE_INSTALLER = re.compile(r"pip-\d|_virtualenv\.pth")
_VERSION = re.compile(r"-[^-]*(?=\.pth$)")


@frozen
class Inventory:
    fingerprint: str
    packages: Mapping[str, str]


_known: Cache[Inventory] = Cache(64)


def inventory(facts: Facts, site: Site) -> Inventory:
    return _known.get((facts.stamp(), site.root), lambda: _take(facts, site))


def _take(facts: Facts, site: Site) -> Inventory:
    digest, packages = hashlib.sha256(facts.build.encode()), {}
    for path in (each for each in facts.installed() if not _OF_THE_INSTALLER.match(each.name)):
        name = path.name
        if path.suffix == ".dist-info" and _is_the_checkout(path, site):
            # Its version and description are those of the commit at which it was installed.
            name, content = name.partition("-")[0], _read(path / "entry_points.txt")
        elif path.suffix == ".dist-info":
            package, _, packages[package] = path.stem.partition("-")
            # Sorted, since installers differ in their order.
            content = b"\n".join(sorted(_LOCAL.sub(b"", _read(path / "RECORD")).splitlines()))
        elif path.is_dir() and path.is_relative_to(site.root) and "-packages" not in str(path):
            continue
        else:
            name, content = _VERSION.sub("", name), _read(path / "PKG-INFO" if path.is_dir() else path)
            content = re.sub(rb"__editable___\w+", b"", content)
            for top in (site.root, site.main):
                content = content.replace(bytes(top), b"")
        digest.update(os.fsencode(name) + b"\0" + content + b"\0")
    return Inventory(digest.hexdigest(), packages)


def _is_the_checkout(record: Path, site: Site) -> bool:
    """Whether it is an editable install of the project, or of one of its members."""
    origin = _read(record / "direct_url.json")
    is_inside = any(re.search(re.escape(top.as_uri().encode()) + b'["/]', origin) for top in (site.root, site.main))
    return is_inside and bool(re.search(rb'"editable": *true', origin))


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""
