"""Prints what an interpreter is, and its versions of the packages named. Any Python can run it, to say it is old."""

import json
import site
import sys

versions = {}
if sys.version_info >= (3, 9):  # noqa: UP036
    from importlib import metadata, util

    for name in sys.argv[1:]:
        if util.find_spec(name):
            try:
                versions[name] = metadata.version(name)
            except metadata.PackageNotFoundError:
                versions[name] = "unknown"

facts = {
    "executable": sys.executable,
    "version": sys.version_info[:3],
    "build": " ".join([sys.version, sys.platform, getattr(getattr(sys, "implementation", None), "_multiarch", "")]),
    "folders": sys.path[1:] + [site.USER_SITE or ""],  # noqa: RUF005
    "packages": versions,
}
# On a line of its own, whatever a .pth file has printed.
print("\n" + json.dumps(facts))
